// The life of a runner: its start, its reloads and its shutdown. It knows nothing of signals or descriptors.
// Threads: the scheduler's alone.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include <horolog/thread.hpp>
#include <horolog/timer.hpp>

#include "crontab/load.hpp"
#include "crontab/local_timetable.hpp"
#include "crontab/stored_timetable.hpp"

namespace horolog::crontab {

struct RunnerOptions {
  Source source;
  RunLimits limits{};
  Policy policy{};
  Sharing sharing{};

  // How long a shutdown waits for runs. With the time to kill and to give up, it is within Docker's 10 s.
  std::chrono::nanoseconds drain = std::chrono::seconds(6);
};

class Runner {
 public:
  enum class Phase {
    running,
    draining,  // waiting for runs to end by themselves
    ending,    // waiting for what it has told to end
    stopped,
    gave_up,  // stopped, but a process or the store did not answer: destroying the runner might block
  };

  Runner(Scheduler& scheduler, Processes& processes, Log& log, RunnerOptions options,
         Environment environment);

  // The table must have no errors.
  void start(Table table);

  // Reads the file again, on another thread.
  void reload();

  // A second call does nothing.
  void shut_down(const std::string& cause);

  // During a shutdown: waits no longer for runs to end by themselves.
  void end_runs();

  [[nodiscard]] Phase phase() const noexcept { return phase_; }
  [[nodiscard]] bool has_stopped() const noexcept { return phase_ >= Phase::stopped; }

  // Why it could not start, if it stopped for that reason.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

 private:
  void on_read(Table table);
  void install(Table table);
  void on_installed(const JobList& jobs, const std::string& failure);
  void finish_loading();
  void advance_shutdown();
  void give_up();
  void report(Level level, const char* kind, std::string message);

  Scheduler& scheduler_;
  Log& log_;
  const RunnerOptions options_;
  Runs runs_;
  LocalTimetable at_start_;  // the @reboot jobs, which belong to this process even if there is a store
  std::unique_ptr<Timetable> timetable_;

  Phase phase_ = Phase::running;
  bool has_started_ = false;
  bool is_loading_ = false;
  bool must_reload_ = false;  // it was asked to while it was loading
  bool timetable_has_stopped_ = false;
  std::string failure_;
  Timer drain_timer_;
  Timer give_up_timer_;
  Thread reader_;
};

}  // namespace horolog::crontab
