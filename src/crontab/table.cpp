#include "crontab/table.hpp"

#include <algorithm>
#include <tuple>

namespace horolog::crontab {

std::size_t Table::count(Severity severity) const {
  return static_cast<std::size_t>(std::ranges::count(diagnostics, severity, &Diagnostic::severity));
}

void Table::sort_diagnostics() {
  std::ranges::sort(diagnostics, {}, [](const Diagnostic& one) { return std::tie(one.line, one.text); });
}

std::string times_in_words(const Job& job) {
  if (!job.schedule) return "once, when the runner starts";
  std::string words = job.schedule->describe();
  if (job.schedule->zone().empty() || job.schedule->period()) return words;
  return words.append(" (").append(job.schedule->zone()).append(")");
}

std::string place_of(const Diagnostic& diagnostic, const std::string& path) {
  return diagnostic.line == 0 ? path : path + ":" + std::to_string(diagnostic.line);
}

}  // namespace horolog::crontab
