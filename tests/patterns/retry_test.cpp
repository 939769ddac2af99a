#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

#include <horolog/patterns.hpp>
#include <horolog/sim.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

using Delays = std::vector<std::chrono::nanoseconds>;

template <class F>
constexpr bool can_retry = requires(F& attempt) { retry({}, attempt); };
static_assert(can_retry<bool()> && !can_retry<void()> && !can_retry<bool(int)>);

static_assert(can_retry<int*()> && can_retry<std::optional<int>()> && can_retry<std::error_condition()>);
static_assert(!can_retry<int()> && !can_retry<const long&()> && !can_retry<std::errc()> &&
              !can_retry<double()>);
static_assert(!can_retry<std::optional<std::error_code>()> && !can_retry<std::integral_constant<int, 0>()>);

Delays all_of(BackoffDelays delays) {
  Delays all;
  while (const auto delay = delays.next()) all.push_back(*delay);
  return all;
}

TEST_CASE("backoff delays grow to the cap and end one short of the attempts") {
  CHECK(all_of(BackoffDelays({.first = 1s, .max = 20s, .factor = 3, .jitter = 0, .attempts = 6})) ==
        Delays{1s, 3s, 9s, 20s, 20s});
  CHECK(all_of(BackoffDelays({.factor = 1.1, .jitter = 0, .attempts = 4})) == Delays{100ms, 110ms, 121ms});
  CHECK(all_of(BackoffDelays({.first = 1ns, .factor = 1.1, .jitter = 0, .attempts = 100})).back() > 10us);
  CHECK(all_of(BackoffDelays({.attempts = 1})).empty());

  BackoffDelays delays({.jitter = 0, .attempts = 3});
  for (int round = 0; round < 2; ++round) {
    CHECK(delays.next() == 100ms);
    CHECK(delays.next() == 200ms);
    CHECK_FALSE(delays.next());
    CHECK_FALSE(delays.next());
    delays.reset();
  }
}

TEST_CASE("thousands of attempts do not overflow a backoff") {
  for (const double factor : {2.0, 1e308}) {
    const Delays delays =
        all_of(BackoffDelays({.max = std::chrono::hours::max(), .factor = factor, .attempts = 20'000}));
    CHECK(std::ranges::min(delays) >= 50ms);
    CHECK(delays.back() == std::chrono::nanoseconds::max());
  }
}

TEST_CASE("jitter shortens a delay evenly by up to its share and repeats for a seed") {
  Backoff options{.first = 1s, .max = 1s, .jitter = 0.25, .attempts = 4001, .seed = 7};
  const Delays delays = all_of(BackoffDelays(options));
  CHECK(std::ranges::min(delays) >= 750ms);
  CHECK(std::ranges::min(delays) < 755ms);
  CHECK(std::ranges::max(delays) > 995ms);
  CHECK(std::ranges::max(delays) <= 1s);
  CHECK(std::abs(std::ranges::count_if(delays, [](auto delay) { return delay < 875ms; }) - 2000) < 150);

  CHECK(all_of(BackoffDelays(options)) == delays);
  options.seed = 8;
  CHECK(all_of(BackoffDelays(options)) != delays);
  const BackoffDelays unseeded;
  CHECK(all_of(unseeded) != all_of(unseeded));
}

TEST_CASE("nonsense backoff options are refused by name before any attempt") {
  const std::pair<Backoff, const char*> cases[] = {
      {{.first = -1s}, "first"},   {{.first = 1min}, "max"},         {{.factor = 0.5}, "factor"},
      {{.factor = NAN}, "factor"}, {{.factor = INFINITY}, "factor"}, {{.jitter = -0.1}, "jitter"},
      {{.jitter = 50}, "jitter"},  {{.jitter = NAN}, "jitter"},      {{.attempts = 0}, "attempts"}};
  Sim sim;
  const auto succeed = [] { return true; };
  for (const auto& bad : cases) {
    const std::string start = std::string("horolog: Backoff::") + bad.second;
    CHECK_THROWS_WITH_AS(retry(sim, bad.first, succeed), doctest::Contains(start.c_str()),
                         std::invalid_argument);
  }
  CHECK_THROWS_AS(retry(sim, {}, std::function<bool()>()), std::invalid_argument);
}

TEST_CASE("retry returns the first success") {
  Driver driver;
  const TimePoint start = driver->now();
  std::atomic<bool> done = false;
  std::optional<int> result;
  std::thread caller([&] {
    int calls = 0;
    result = retry(*driver, {.first = 1ms, .jitter = 0},
                   [&] { return ++calls == 3 ? std::optional(calls) : std::nullopt; });
    CHECK(driver->now() >= start + 3ms);
    done = true;
  });
  driver.run_until([&] { return done.load(); });
  caller.join();
  CHECK(result == 3);
}

TEST_CASE("retry gives up with the last result and no last sleep") {
  struct Status {
    explicit Status(int number) : call(number) {}
    Status(Status&&) = default;  // so it can be neither copied nor assigned
    int call;
    explicit operator bool() const { return false; }
  };
  Sim sim({.auto_advance = true});
  int calls = 0;
  CHECK(retry(sim, {.first = 1s, .jitter = 0, .attempts = 4}, [&] { return Status(++calls); }).call == 4);
  CHECK(sim.now() == TimePoint(7s));
}

TEST_CASE("a stop ends retry after at least one attempt") {
  Sim sim({.auto_advance = true});
  const Deadline deadline(sim, 5s);
  int calls = 0;
  const auto fail = [&] { return ++calls == 0; };
  CHECK_FALSE(retry(sim, {.first = 1s, .jitter = 0, .attempts = Backoff::forever}, fail, deadline.token()));
  CHECK(calls == 3);
  CHECK(sim.now() == TimePoint(5s));
  CHECK_FALSE(retry(sim, {.first = 0s}, fail, deadline.token()));
  CHECK(calls == 4);
}

TEST_CASE("an exception ends retry") {
  Sim sim({.auto_advance = true});
  CHECK_THROWS_WITH(retry(sim, {}, []() -> bool { throw std::runtime_error("failed"); }), "failed");
  CHECK(sim.now() == TimePoint());
}

TEST_CASE("a backoff from zero retries once at once and then grows") {
  CHECK(all_of(BackoffDelays({.first = 0s, .jitter = 0, .attempts = 5})) == Delays{0s, 100ms, 200ms, 400ms});
  CHECK(all_of(BackoffDelays({.first = 0s, .max = 5ms, .jitter = 0, .attempts = 4})) == Delays{0s, 5ms, 5ms});
  CHECK(all_of(BackoffDelays({.first = 0s, .factor = 1, .attempts = 3})) == Delays{0s, 0s});
}

TEST_CASE("retry repeats an error until there is none") {
  const auto check = [](auto error) {
    using Error = decltype(error);
    Sim sim({.auto_advance = true});
    int calls = 0;
    CHECK(retry(sim, {}, [&] { return ++calls < 3 ? error : Error(); }) == Error());
    CHECK(calls == 3);
    CHECK(retry(sim, {.attempts = 4}, [&] { return ++calls, error; }) == error);
    CHECK(calls == 7);
  };
  check(std::make_error_code(std::errc::timed_out));
  check(std::make_error_condition(std::errc::timed_out));
  check(std::make_exception_ptr(std::runtime_error("failed")));
}

}  // namespace
}  // namespace horolog::test
