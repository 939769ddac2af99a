// How horolog jobs prints what a store holds: as a table, or as a JSON array. Times are in UTC.
#pragma once

#include <string>
#include <vector>

#include <horolog/durable/records.hpp>

namespace horolog::cli {

[[nodiscard]] const char* word_for(durable::State state);

[[nodiscard]] std::string format_jobs(const std::vector<durable::JobInfo>& jobs, bool as_json);
[[nodiscard]] std::string format_history(const std::vector<durable::Record>& records, bool as_json);

// What a command that changes one job has done.
[[nodiscard]] std::string format_change_as_json(const std::string& name, const std::string& key,
                                                bool changed);

}  // namespace horolog::cli
