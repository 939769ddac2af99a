// One replica of a service that compacts its data each night. However many there are, and whenever they are
// redeployed, each night is compacted once.
#pragma once

#include <functional>

#include <horolog/durable.hpp>

class Replica {
 public:
  // It is given the night's due time, and should return early if the token stops.
  using Compact = std::function<void(horolog::WallTime night, const std::stop_token& stop)>;

  static constexpr const char* each_night = "30 2 * * *";

  Replica(horolog::Scheduler& scheduler, const horolog::durable::Store& store, Compact compact,
          const char* expression = each_night);

 private:
  horolog::durable::Jobs jobs_;
};
