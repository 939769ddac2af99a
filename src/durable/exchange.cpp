#include "durable/exchange.hpp"

#include <algorithm>
#include <array>

namespace horolog::durable::detail {
namespace {

constexpr std::array<std::string_view, 6> outcome_names{"done",        "failed", "timed_out",
                                                        "interrupted", "lost",   "skipped"};

}  // namespace

std::string_view name_of(Outcome outcome) noexcept {
  return outcome_names[static_cast<std::size_t>(outcome)];
}

Outcome outcome_named(std::string_view name) noexcept {
  const auto* const found = std::ranges::find(outcome_names, name);
  return found != outcome_names.end() ? static_cast<Outcome>(found - outcome_names.begin()) : Outcome::failed;
}

Job Job::from(Row row) {
  return {.kind = row.text(),
          .key = row.text(),
          .payload = row.text(),
          .due = row.optional(),
          .wake = row.integer(),
          .attempt = row.integer(),
          .missed = row.integer(),
          .fence = row.integer(),
          .next_due = row.optional(),
          .ended = row.optional(),
          .expression = row.text(),
          .zone = row.text(),
          .jitter = row.integer(),
          .version = row.integer(),
          .lapsed = row.boolean()};
}

}  // namespace horolog::durable::detail
