// Runs each scenario again and again, with its first allocation or system call failing, then its second, and
// so on. A call that fails is simply made again, and the scenario must then come out as if nothing had.

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <system_error>

#include <horolog/horolog.hpp>
#ifdef HOROLOG_HAS_CRON
#include <horolog/cron.hpp>
#endif

#include "faults/injection.hpp"
#include "support/allocations.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

// Assertions allocate, so the scenarios only count, and are judged afterwards.
std::atomic<int> unclear_errors = 0;

void note(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    return;
  } catch (const std::system_error& refusal) {
    if (refusal.code() && std::string_view(refusal.what()).starts_with("horolog: ")) return;
    ++unclear_errors;
  } catch (...) {
    ++unclear_errors;
  }
}

template <class Call>
void persist(Call call) {
  try {
    call();
    return;
  } catch (...) {
    note(std::current_exception());
  }
  call();
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// The scenario returns whether it came out right. Returns the names of the calls that failed.
template <class Scenario>
std::set<std::string> with_each_call_failing(Scenario scenario) {
  std::set<std::string> failed;
  for (long number = 0;; ++number) {
    const std::ptrdiff_t descriptors = open_descriptors();
    const std::ptrdiff_t blocks = live_allocations();
    fail_call(number);
    const bool came_out_right = scenario();
    const char* const call = stop_failing();
    const std::ptrdiff_t leaked = live_allocations() - blocks;

    INFO("call ", number, " failed: ", std::string(call != nullptr ? call : "none"));
    REQUIRE(came_out_right);
    REQUIRE(unclear_errors == 0);
    REQUIRE(leaked <= 0);
    REQUIRE(open_descriptors() == descriptors);
    if (call == nullptr) return failed;
    failed.insert(call);
  }
}

// One of everything that a scheduler can hold.
class Load {
 public:
  Load(Scheduler& scheduler, bool with_wall_timer) : expected_(with_wall_timer ? 6 : 5) {
    const auto large = [this, padding = std::array<char, 64>{}] { fired_ += 1 + padding[0]; };
    persist([&] { timer_.emplace(scheduler, 1ms, large); });
    persist([&] { scheduler.set_timeout(2ms, large); });
    persist([&] { scheduler.post(large); });
    persist([&] { cleared_ = scheduler.clear(scheduler.set_interval(1h, large)); });
    persist([&] { ticker_.emplace(scheduler, [this] { fired_ += ticker_->stop() ? 1 : 0; }); });
    persist([&] { ticker_->start(500us); });
    persist([&] { deadline_.emplace(scheduler, 1ms); });
    on_expiry_.emplace(deadline_->token(), Count{fired_});
    if (with_wall_timer) persist([&] { wall_timer_.emplace(scheduler, 1500us, large); });
  }

  [[nodiscard]] bool all_fired_once() const { return cleared_ && fired_ == expected_; }

 private:
  struct Count {
    std::atomic<int>& total;
    void operator()() const { ++total; }
  };

  int expected_;
  bool cleared_ = false;
  std::atomic<int> fired_ = 0;
  std::optional<Timer> timer_;
  std::optional<Ticker> ticker_;
  std::optional<WallTimer> wall_timer_;
  std::optional<Deadline> deadline_;
  std::optional<std::stop_callback<Count>> on_expiry_;
};

bool serves_wall_timers(Wake wake) {
  return wake == Wake::timerfd || wake == Wake::epoll || wake == Wake::poll || wake == Wake::select;
}

TEST_CASE("a Loop survives each failure on every mechanism") {
  std::set<std::string> failed;
  for (const Wake wake : all_mechanisms) {
    if (!available(wake)) continue;
    INFO(std::string(name_of(wake)));
    failed.merge(with_each_call_failing([&] {
      std::optional<Loop> loop;
      persist([&] { loop.emplace(LoopOptions{.wake = wake}); });
      const Load load(*loop, serves_wall_timers(wake));
      persist([&] { loop->run(); });
      return load.all_fired_once();
    }));
  }
  for (const char* call : {"operator new", "epoll_wait", "timerfd_settime", "ppoll", "timer_create"}) {
    CHECK(failed.contains(call));
  }
}

TEST_CASE("a Runtime survives each failure on every mechanism") {
  std::set<std::string> failed;
  for (const Wake wake : all_mechanisms) {
    if (!available(wake)) continue;
    INFO(std::string(name_of(wake)));
    failed.merge(with_each_call_failing([&] {
      std::optional<Runtime> runtime;
      const std::size_t shards =
          wake == Wake::posix_thread ? 1 : 0;  // a second one's doorbell is kept for good
      persist([&] { runtime.emplace(RuntimeOptions{.shards = shards, .wake = wake, .on_error = note}); });
      const Load load(*runtime, serves_wall_timers(wake));
      runtime->wait_idle();
      return load.all_fired_once();
    }));
  }
  CHECK(failed.contains("pthread_create"));
}

bool run_through_fd(Loop& loop) {
  while (loop.pending() != 0) {
    pollfd member{.fd = -1, .events = POLLIN, .revents = 0};
    persist([&] { member.fd = loop.fd(); });
    if (::poll(&member, 1, 20'000) != 1) return false;
    persist([&] { loop.poll(); });
  }
  return true;
}

TEST_CASE("a Loop inside a host survives each failure") {
  const auto failed = with_each_call_failing([] {
    std::optional<Loop> loop;
    persist([&] { loop.emplace(); });
    persist([&] { static_cast<void>(loop->fd()); });
    const Load load(*loop, true);
    return run_through_fd(*loop) && load.all_fired_once();
  });
  CHECK(failed.contains("timerfd_settime"));
}

TEST_CASE("a forked child's Loop survives each failure") {
  constexpr int right_with_failure = 10;
  constexpr int right_without = 11;
  Loop loop;
  const Load load(loop, true);
  int outcome = right_with_failure;
  long number = 0;
  for (; outcome == right_with_failure; ++number) {
    fail_call(number);
    const pid_t child = ::fork();
    if (child == 0) {
      const bool right = run_through_fd(loop) && load.all_fired_once() && unclear_errors == 0;
      std::_Exit(!right ? EXIT_FAILURE : stop_failing() != nullptr ? right_with_failure : right_without);
    }
    stop_failing();
    int status = 0;
    REQUIRE(::waitpid(child, &status, 0) == child);
    outcome = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  CAPTURE(number);
  CHECK(outcome == right_without);
  CHECK(number > 1);
}

TEST_CASE("blocking waits survive each failure") {
  for (const ClockId clock : {ClockId::monotonic, ClockId::boottime}) {
    const auto failed = with_each_call_failing([&] {
      std::optional<Loop> loop;
      std::optional<chan::Channel<int>> channel;
      persist([&] { loop.emplace(LoopOptions{.clock = clock}); });
      persist([&] { channel.emplace(1); });
      const TimePoint start = loop->now();
      persist([&] { sleep_for(*loop, 1ms); });
      chan::Timer timer(*loop, 1ms);
      int timeouts = 0;
      persist([&] { chan::select(chan::on(*channel, [](auto) {}), chan::on(timer, [&] { ++timeouts; })); });
      return timeouts == 1 && loop->now() >= start + 2ms;
    });
    CHECK(failed.contains("operator new"));
  }
}

TEST_CASE("a Sim and a burst of timeouts survive each failure") {
  const auto failed = with_each_call_failing([] {
    constexpr int burst = 20'000;  // enough for memory to be given back
    std::optional<Sim> sim;
    persist([&] { sim.emplace(); });
    const Load load(*sim, true);
    int fired = 0;
    for (int count = 0; count < burst; ++count) persist([&] { sim->set_timeout(1s, [&] { ++fired; }); });
    sim->run();
    return load.all_fired_once() && fired == burst;
  });
  CHECK(failed.contains("madvise"));
}

#ifdef HOROLOG_HAS_CRON
TEST_CASE("a cron job survives each failure") {
  const auto failed = with_each_call_failing([] {
    std::optional<Sim> sim;
    std::optional<cron::Job> job;
    int runs = 0;
    persist([&] { sim.emplace(); });
    persist([&] { job.emplace(*sim, cron::Schedule::parse("0 9-17/4 L,15W * *", "UTC"), [&] { ++runs; }); });
    persist([&] { sim->advance_to(TimePoint(std::chrono::days(31))); });
    return runs == 6;
  });
  CHECK(failed.contains("operator new"));
}
#endif

}  // namespace
}  // namespace horolog::test
