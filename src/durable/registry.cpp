#include "durable/registry.hpp"

#include <algorithm>

#include "durable/text.hpp"

namespace horolog::durable::detail {
namespace {

constexpr std::string_view one_name_for_both = "a kind of timer and a schedule cannot have the same name";

}  // namespace

Handling::Handling(Handler given_handler, const ScheduleOptions& given_options, bool for_schedule)
    : handler(std::move(given_handler)), options(given_options), is_schedule(for_schedule) {
  require(handler != nullptr, "the handler is empty");
  require(options.timeout.nanos() > 0, "the timeout of a kind or a schedule must be positive");
  require(options.grace.nanos() >= 0, "ScheduleOptions::grace must not be negative");
  require(options.jitter.nanos() >= 0, "ScheduleOptions::jitter must not be negative");
  const BackoffDelays checks_its_options(options.backoff);
}

std::optional<Micros> Handling::retry_in(Outcome outcome, std::int64_t attempt) const {
  if (outcome == Outcome::done || options.at_most_once) return std::nullopt;
  if (outcome == Outcome::interrupted) return 0;
  if (attempt >= to_bigint(options.backoff.attempts)) return std::nullopt;
  if (outcome == Outcome::lost) return 0;  // the lease has been its delay

  // With no limit on attempts, the count could grow until going through the delays took noticeable time.
  constexpr std::int64_t longest_series = 10'000;
  BackoffDelays delays(options.backoff);
  std::chrono::nanoseconds delay{};
  for (auto left = std::min(attempt, longest_series); left > 0; --left) delay = delays.next().value_or(delay);
  return ceil_micros(delay.count());
}

void Registry::check_free(std::string_view name, bool for_schedule) const {
  require(find(name, !for_schedule) == nullptr, one_name_for_both);
}

void Registry::set(std::string_view name, std::shared_ptr<const Handling> handling) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Handling>& place = handlers_[std::string(name)];
  require(place == nullptr || place->is_schedule == handling->is_schedule, one_name_for_both);
  place.swap(handling);
  repertoire_ = nullptr;
}

bool Registry::erase(std::string_view name) {
  std::shared_ptr<const Handling> outlives_the_lock;
  const std::lock_guard lock(mutex_);
  const auto found = handlers_.find(name);
  if (found == handlers_.end()) return false;
  outlives_the_lock = std::move(found->second);
  handlers_.erase(found);
  repertoire_ = nullptr;
  return true;
}

std::shared_ptr<const Handling> Registry::find(std::string_view name, bool is_schedule) const {
  const std::lock_guard lock(mutex_);
  const auto found = handlers_.find(name);
  return found != handlers_.end() && found->second->is_schedule == is_schedule ? found->second : nullptr;
}

bool Registry::has(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return handlers_.contains(name);
}

std::shared_ptr<const Repertoire> Registry::repertoire() {
  const std::lock_guard lock(mutex_);
  if (repertoire_ != nullptr) return repertoire_;
  auto made = std::make_shared<Repertoire>();
  for (const auto& [name, handling] : handlers_) {
    const ScheduleOptions& options = handling->options;
    if (handling->is_schedule) {
      made->schedules.push_back(name);
    } else {
      made->kinds.push_back({name, !options.at_most_once && options.backoff.attempts > 1});
    }
  }
  return repertoire_ = std::move(made);
}

}  // namespace horolog::durable::detail
