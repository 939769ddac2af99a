// The handlers of one Jobs, by name. It is thread-safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <horolog/durable/jobs.hpp>

#include "durable/exchange.hpp"

namespace horolog::durable::detail {

// A handler and its options. A kind of timer has the defaults for those that only a schedule takes.
struct Handling {
  // Throws std::invalid_argument for what makes no sense.
  Handling(Handler given_handler, const ScheduleOptions& given_options, bool for_schedule);

  // Nothing if that attempt was the last.
  [[nodiscard]] std::optional<Micros> retry_in(Outcome outcome, std::int64_t attempt) const;

  const Handler handler;
  const ScheduleOptions options;
  const bool is_schedule;
};

class Registry {
 public:
  // Both throw std::invalid_argument if a kind and a schedule would share the name.
  void check_free(std::string_view name, bool for_schedule) const;
  void set(std::string_view name, std::shared_ptr<const Handling> handling);

  bool erase(std::string_view name);

  [[nodiscard]] std::shared_ptr<const Handling> find(std::string_view name, bool is_schedule) const;
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] std::shared_ptr<const Repertoire> repertoire();

 private:
  mutable std::mutex mutex_;  // guards all that follows; no handler is destroyed under it
  std::map<std::string, std::shared_ptr<const Handling>, std::less<>> handlers_;
  std::shared_ptr<const Repertoire> repertoire_;  // null after a change
};

}  // namespace horolog::durable::detail
