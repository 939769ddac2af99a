#include "jobs_output.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>

#include "crontab/text.hpp"

namespace horolog::cli {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;
using crontab::utc_time;

const char* word_for(durable::Outcome outcome) {
  switch (outcome) {
    case durable::Outcome::done: break;
    case durable::Outcome::failed: return "failed";
    case durable::Outcome::timed_out: return "timed_out";
    case durable::Outcome::interrupted: return "interrupted";
    case durable::Outcome::lost: return "lost";
    case durable::Outcome::skipped: return "skipped";
  }
  return "done";
}

std::string time_or_empty(std::optional<WallTime> time) { return time ? utc_time(*time) : ""; }
Json null_if_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }
std::string dumped(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::size_t width_of(const std::string& utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](unsigned char c) { return (c & 0xC0U) != 0x80; }));
}

// The first row has the headings. A column with nothing under its heading is left out.
std::string as_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = crontab::printable(row[column]);
      const bool is_shown = &row != &rows.front() ? !row[column].empty() : rows.size() == 1;
      if (is_shown)
        widths[column] = std::max({widths[column], width_of(row[column]), rows.front()[column].size()});
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string cell = row[column].empty() ? "-" : row[column];
      text.append(cell).append(widths[column] - width_of(cell) + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

Json json_of(const durable::JobInfo& job) {
  return {{"name", job.kind},
          {"key", null_if_empty(job.key)},
          {"state", cli::word_for(job.state)},
          {"schedule", null_if_empty(job.expression)},
          {"zone", null_if_empty(job.zone)},
          {"revision", job.revision},
          {"due", null_if_empty(time_or_empty(job.due))},
          {"next", null_if_empty(time_or_empty(job.next))},
          {"attempts", job.attempts},
          {"payload_size", job.payload_size},
          {"error", null_if_empty(job.error)}};
}

Json json_of(const durable::Record& record) {
  return {{"name", record.kind},
          {"key", null_if_empty(record.key)},
          {"outcome", word_for(record.outcome)},
          {"due", utc_time(record.due)},
          {"started", utc_time(record.started)},
          {"ended", utc_time(record.ended)},
          {"attempt", record.attempt},
          {"missed", record.missed},
          {"error", null_if_empty(record.error)}};
}

template <class Item>
std::string as_array(const std::vector<Item>& items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(json_of(item));
  return dumped(array);
}

std::string count_or_empty(std::int64_t count) { return count == 0 ? "" : std::to_string(count); }

// The zone has a column of its own.
std::string without_zone(std::string_view expression) {
  std::string_view rest = expression;
  return std::string(crontab::holds(crontab::take_word(rest), "=") ? rest : expression);
}

}  // namespace

const char* word_for(durable::State state) {
  switch (state) {
    case durable::State::waiting: break;
    case durable::State::running: return "running";
    case durable::State::paused: return "paused";
    case durable::State::failed: return "failed";
  }
  return "waiting";
}

std::string format_jobs(const std::vector<durable::JobInfo>& jobs, bool as_json) {
  if (as_json) return as_array(jobs);
  std::vector<Row> rows{{"NAME", "KEY", "STATE", "NEXT", "SCHEDULE", "ZONE", "ATTEMPTS", "ERROR"}};
  for (const durable::JobInfo& job : jobs) {
    rows.push_back({job.kind, job.key, word_for(job.state), time_or_empty(job.next),
                    without_zone(job.expression), job.zone, count_or_empty(job.attempts), job.error});
  }
  return as_table(std::move(rows));
}

std::string format_history(const std::vector<durable::Record>& records, bool as_json) {
  if (as_json) return as_array(records);
  std::vector<Row> rows{{"NAME", "KEY", "DUE", "STARTED", "TOOK", "OUTCOME", "ATTEMPT", "MISSED", "ERROR"}};
  for (const durable::Record& record : records) {
    const bool has_times =
        record.outcome != durable::Outcome::skipped && record.outcome != durable::Outcome::lost;
    rows.push_back({record.kind, record.key, utc_time(record.due),
                    has_times ? crontab::utc_time_with_millis(record.started) : "",
                    has_times ? crontab::span_text(record.ended - record.started) : "",
                    word_for(record.outcome), count_or_empty(record.attempt), count_or_empty(record.missed),
                    record.error});
  }
  return as_table(std::move(rows));
}

std::string format_change_as_json(const std::string& name, const std::string& key, bool changed) {
  return dumped({{"name", name}, {"key", null_if_empty(key)}, {"changed", changed}});
}

}  // namespace horolog::cli
