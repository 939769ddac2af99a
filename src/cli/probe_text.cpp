#include "probe_text.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace horolog::cli {
namespace {

std::string with_decimals(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

// Rounded up, so that a single outlier shows.
std::string bars_of(const Histogram& histogram) {
  constexpr std::array bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::size_t most = std::ranges::max(histogram.counts);
  std::string text;
  for (const std::size_t count : histogram.counts)
    text += bars[(count * (bars.size() - 1) + most - 1) / most];
  return text;
}

void write_row(std::ostream& out, const std::array<std::string, 7>& cells) {
  out << std::left << std::setw(13) << cells[0] << std::right << std::setw(7) << cells[1];
  for (const std::string& number : {cells[2], cells[3], cells[4], cells[5]})
    out << ' ' << std::setw(7) << number;
  out << "  " << cells[6] << '\n';
}

void write_figures(std::ostream& out, Wake wake, const std::string& spin, const Figures& figures) {
  write_row(out, {name_of(wake), spin, format_lateness(figures.p50), format_lateness(figures.p99),
                  format_lateness(figures.worst), format_share(figures.cpu_share),
                  '|' + bars_of(figures.histogram) + '|'});
}

void write_advice(std::ostream& out, const Measured& choice, Micros spin) {
  const bool is_default = choice.wake == Wake::timerfd;
  out << "\nRecommended: Wake::" << name_of(choice.wake) << (is_default ? ", the default" : "")
      << ". Its median lateness is " << format_lateness(choice.sleeping.p50) << "us.\n"
      << (is_default ? "Leave it as Wake::automatic, which also learns to wake ahead of that delay.\n" : "")
      << "With spin = " << format_span(spin) << " that is " << format_lateness(choice.spinning.p50)
      << "us, for " << format_share(choice.spinning.cpu_share) << " of a core instead of "
      << format_share(choice.sleeping.cpu_share) << ".\n";
}

}  // namespace

std::string format_span(Micros span) {
  const double micros = span.count();
  std::ostringstream text;
  if (micros >= 1e6) {
    text << micros / 1e6 << "s";
  } else if (micros >= 1e3) {
    text << micros / 1e3 << "ms";
  } else {
    text << micros << "us";
  }
  return text.str();
}

std::string format_lateness(Micros lateness) {
  const double micros = lateness.count();
  return with_decimals(micros, micros < 1 ? 2 : micros < 100 ? 1 : 0);
}

std::string format_share(double share) { return with_decimals(share * 100, 1) + '%'; }

std::string format_title(const Survey& survey) {
  return "Lateness of " + format_span(survey.delay) + " timers in microseconds, " +
         std::to_string(survey.samples) + (survey.samples == 1 ? " sample" : " samples") + " per row";
}

std::string format_table(const Survey& survey) {
  std::ostringstream out;
  if (const Measured* const choice = survey.recommended()) {
    out << format_title(survey) << '\n' << survey.machine << "\n\n";
    write_row(out, {"mechanism", "spin", "p50", "p99", "worst", "CPU", "0.1  1   10  100 1k 10k"});
    for (const Measured& one : survey.measured) write_figures(out, one.wake, "-", one.sleeping);
    out << '\n';
    for (const Measured& one : survey.measured)
      write_figures(out, one.wake, format_span(survey.spin), one.spinning);
    write_advice(out, *choice, survey.spin);
    if (survey.too_busy()) {
      out << "\nThe machine was too busy for this advice to hold: other work kept the probe off a core for "
          << format_share(survey.contention)
          << "\nof the time that it wanted one. Run it again when the machine is quiet.\n";
    }
    if (!survey.refused.empty()) out << '\n';
  }
  for (const Refused& one : survey.refused) out << name_of(one.wake) << " is refused: " << one.cause << '\n';
  return out.str();
}

}  // namespace horolog::cli
