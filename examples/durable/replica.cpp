#include "replica.hpp"

Replica::Replica(horolog::Scheduler& scheduler, const horolog::durable::Store& store, Compact compact,
                 const char* expression)
    : jobs_(scheduler, store) {
  jobs_.cron("compact", horolog::cron::Schedule::parse(expression, "Europe/Rome"),
             [compact = std::move(compact)](horolog::durable::Run& run) { compact(run.due(), run.token()); });
  jobs_.start();
}
