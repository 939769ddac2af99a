#include <horolog/durable/jobs.hpp>

#include "durable/schedules.hpp"
#include "durable/text.hpp"
#include "durable/worker.hpp"

namespace horolog::durable {
namespace detail {
namespace {

JobsOptions checked(JobsOptions options) {
  require(options.threads > 0, "JobsOptions::threads must be at least 1");
  require(options.lease >= std::chrono::milliseconds(100) && options.lease <= std::chrono::hours(24),
          "JobsOptions::lease must be from 100 ms to a day");
  return options;
}

// A lease runs on while the machine is suspended. Other systems have no such clock, or count that anyway.
#ifdef HOROLOG_LINUX
constexpr ClockId lease_clock = ClockId::boottime;
#else
constexpr ClockId lease_clock = ClockId::monotonic;
#endif

std::unique_ptr<Runtime> clock_unless_virtual(const Scheduler& scheduler) {
  if (!scheduler.timeline().kernel_clock()) return nullptr;
  return std::make_unique<Runtime>(RuntimeOptions{.shards = 1, .clock = lease_clock});
}

std::shared_ptr<Worker> worker_of(Core& core) {
  const std::lock_guard lock(core.mutex);
  return core.worker;
}

}  // namespace

Core::Core(Scheduler& scheduler, std::shared_ptr<Backend> store, JobsOptions given)
    : options(checked(std::move(given))),
      backend(std::move(store)),
      own_clock(clock_unless_virtual(scheduler)),
      clock(own_clock != nullptr ? *own_clock : scheduler) {}

}  // namespace detail

Jobs::Jobs(Scheduler& scheduler, const Store& store, JobsOptions options)
    : Jobs(std::make_unique<detail::Core>(scheduler, store.backend_, std::move(options))) {}

Jobs::Jobs(std::unique_ptr<detail::Core> core) noexcept : Timers(core.get(), {}), owned_(std::move(core)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): destroying it from its own handler must end the program
Jobs::~Jobs() { drain(core_->options.drain); }

void Jobs::handle(std::string_view kind, Handler handler, const KindOptions& options) {
  detail::check_kind(kind);
  const ScheduleOptions all{options.backoff, options.timeout, options.at_most_once, options.history};
  core_->registry.set(kind, std::make_shared<const detail::Handling>(std::move(handler), all, false));
  core_->backend->hint(kind);
}

bool Jobs::cron(std::string_view name, const cron::Schedule& schedule, Handler handler,
                const ScheduleOptions& options) {
  detail::check_kind(name);
  auto handling = std::make_shared<const detail::Handling>(std::move(handler), options, true);
  core_->registry.check_free(name, true);
  const bool is_in_force = detail::define_schedule(*core_, name, schedule, options);
  core_->registry.set(name, std::move(handling));
  core_->backend->hint(name);
  return is_in_force;
}

bool Jobs::forget(std::string_view name) {
  const bool was_handled = core_->registry.erase(name);
  if (was_handled) core_->backend->hint({});  // so that it does not wake at that job's time
  return was_handled;
}

void Jobs::start() {
  const std::lock_guard lock(core_->mutex);
  if (core_->worker == nullptr) core_->worker = std::make_shared<detail::Worker>(*core_);
}

bool Jobs::drain(Duration patience) {
  if (detail::Inside::of(*core_)) {
    horolog::detail::throw_logic_error(
        "a Jobs cannot be drained or destroyed from its own handler or callback");
  }
  const std::shared_ptr<detail::Worker> worker = detail::worker_of(*core_);
  if (worker == nullptr) return true;
  const bool is_clean = worker->drain(patience);
  const std::lock_guard lock(core_->mutex);
  if (core_->worker == worker) core_->worker = nullptr;
  return is_clean;
}

Timers Jobs::within(sqlite3* connection) const {
  detail::require(connection != nullptr, "the connection is null");
  return {core_, connection};
}

Timers Jobs::within(pg_conn* connection) const {
  detail::require(connection != nullptr, "the connection is null");
  return {core_, connection};
}

}  // namespace horolog::durable
