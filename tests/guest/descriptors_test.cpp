// The library must not depend on descriptors that the program does not know of.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

void make_every_blocking_wait() {
  sleep_for(1ms);
  sleep_until(std::chrono::steady_clock::now() + 1ms);
  chan::after(1ms).receive();
  chan::Ticker(1ms).receive();
  Pacer(1ms).wait();
  retry({.first = 1ms, .attempts = 2}, [] { return false; });
}

void wait_for_a_timeout(Scheduler& scheduler) {
  std::atomic<bool> fired = false;
  scheduler.set_timeout(1ms, [&] { fired = true; });
  wait_for([&] { return fired.load(); });
}

TEST_CASE("blocking waits and default Runtimes hold no descriptor") {
  Loop counting_suspends({.clock = ClockId::boottime});
  const std::set<int> before = open_descriptors();
  make_every_blocking_wait();
  sleep_for(counting_suspends, 1ms);
  Runtime runtime;
  wait_for_a_timeout(runtime);
  wait_for_a_timeout(Runtime::global());
  CHECK(open_descriptors() == before);
}

TEST_CASE("blocking waits and default Runtimes work with no descriptor left") {
#ifdef __has_feature
#if __has_feature(undefined_behavior_sanitizer)
  skip("UndefinedBehaviorSanitizer needs a pipe of its own to check a type");
#endif
#endif
  Child child([] {
    Loop counting_suspends({.clock = ClockId::boottime});
    use_up_descriptors();
    make_every_blocking_wait();
    sleep_for(counting_suspends, 1ms);
    Runtime runtime;
    wait_for_a_timeout(runtime);
    wait_for_a_timeout(Runtime::global());
    check_system_error([&] { WallTimer(runtime, [] {}).stop(); }, std::errc::too_many_files_open,
                       "horolog: ");
    wait_for_a_timeout(runtime);
  });
  CHECK(child.passed());
}

TEST_CASE("a forked child may close every descriptor and reuse the numbers") {
  need_threads_after_fork();
  sleep_for(1ms);
  Loop loop;
  std::atomic<int> rang = 0;
  WallTimer on_loop(loop, 0s, [&] { ++rang; });
  WallTimer on_runtime(Runtime::global(), 0s, [&] { ++rang; });
  loop.run();
  wait_for([&] { return rang == 2; });

  Child child([&] {
    for (const int number : open_descriptors()) {
      if (number > STDERR_FILENO) ::close(number);
    }
    std::vector<int> own(12);
    for (int& number : own) number = ::open("/dev/null", O_RDWR);
    wait_for_a_timeout(Runtime::global());
    on_loop.start(1ms);
    on_runtime.start(1ms);
    loop.run();
    wait_for([&] { return rang == 4; });
    for (const int number : own) {
      CHECK(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(number)) == "/dev/null");
    }
  });
  CHECK(child.passed());
}

}  // namespace
}  // namespace horolog::test
