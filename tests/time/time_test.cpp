#include <horolog/time.hpp>

#include <algorithm>
#include <limits>
#include <random>
#include <stdexcept>

#include "support/test.hpp"

namespace horolog {
namespace {

using std::chrono::duration;
using Seconds = duration<double>;

TEST_CASE("a duration is rounded up to whole nanoseconds") {
  CHECK(Duration(3ms).get() == 3'000'000ns);
  CHECK(Duration(1.5ms).get() == 1'500'000ns);
  CHECK(Duration(Seconds(0.1)).get() == 100ms);
  CHECK(Duration(duration<float>(1000)).get() == 1000s);
  CHECK(Duration(0.1ns).get() == 1ns);
  CHECK(Duration(-1.9ns).get() == -1ns);
  CHECK(Duration(duration<long, std::pico>(1001)).get() == 2ns);
  CHECK(Duration(duration<long, std::pico>(-1999)).get() == -1ns);
  CHECK(Duration(duration<int, std::ratio<1, 60>>(1)).get() == 16'666'667ns);
  CHECK(Duration(duration<long long, std::ratio<1, 60>>(60LL * 3600 * 24 * 365 * 200)).get() ==
        24h * 365 * 200);
}

TEST_CASE("a duration that does not fit saturates") {
  CHECK(Duration(std::chrono::hours::max()).nanos() == never);
  CHECK(Duration(std::chrono::hours::min()).nanos() == long_ago);
  CHECK(Duration(duration<std::uint64_t, std::nano>::max()).nanos() == never);
  CHECK(Duration(duration<std::uint64_t, std::ratio<1, 3>>::max()).nanos() == never);
  CHECK(Duration(duration<int, std::exa>(1)).nanos() == never);
  CHECK(Duration(Seconds(1e300)).nanos() == never);
  CHECK(Duration(Seconds(std::numeric_limits<double>::infinity())).nanos() == never);
  CHECK(Duration(Seconds(-std::numeric_limits<double>::infinity())).nanos() == long_ago);
  CHECK(Duration(duration<float, std::nano>(0x1p63F)).nanos() == never);
}

TEST_CASE("a time point of any precision converts like a duration") {
  using Coarse = std::chrono::time_point<std::chrono::steady_clock, std::chrono::hours>;
  CHECK(AnyTimePoint(Coarse(2h)).nanos() == 7'200'000'000'000);
  CHECK(AnyTimePoint(Coarse::max()).nanos() == never);
  CHECK(AnyTimePoint(TimePoint::min()).nanos() == long_ago);
  CHECK(AnyWallTime(WallTime() + 0.5ns).nanos() == 1);
}

TEST_CASE("NaN and a period that is not positive are refused") {
  const Seconds nan(std::numeric_limits<double>::quiet_NaN());
  CHECK_THROWS_WITH_AS(Duration{nan}, "horolog: a duration or time point is NaN", std::invalid_argument);
  CHECK_THROWS_WITH_AS((void)checked_period(0s), "horolog: a period must be positive", std::invalid_argument);
  CHECK_THROWS_AS((void)checked_period(-1ns), std::invalid_argument);
}

TEST_CASE("deadline arithmetic saturates") {
  CHECK(deadline_after(5, -9) == 5);
  CHECK(deadline_after(never - 1, 5) == never);
  CHECK(saturating_add(long_ago, -1) == long_ago);
  CHECK(time_until(never, -5) == never);
  CHECK(time_until(long_ago, 5) == 0);
}

TEST_CASE("slack rounds up to the largest power of two within it") {
  CHECK(coalesce(1, 1'000'000) == 524'288);
  CHECK(coalesce(524'288, 1'000'000) == 524'288);
  CHECK(coalesce(1025, 1024) == 2048);
  CHECK(coalesce(77, 0) == 77);
  CHECK(coalesce(77, long_ago) == 77);
  CHECK(coalesce(never - 3, 1024) == never - 3);
  CHECK(coalesce(never, never) == never);
}

TEST_CASE("a millisecond timeout is rounded up and capped") {
  CHECK(ceil_milliseconds(0) == 0);
  CHECK(ceil_milliseconds(1) == 1);
  CHECK(ceil_milliseconds(1'500'000) == 2);
  CHECK(ceil_milliseconds(never) == std::numeric_limits<int>::max());
}

TEST_CASE("each policy takes its own tick after a stall") {
  struct Outcome {
    Missed policy;
    Nanos due;
    std::uint64_t missed;
    Nanos next;
  };
  for (const Outcome& expected : {Outcome{Missed::skip, 40, 3, 50}, Outcome{Missed::burst, 10, 0, 20},
                                  Outcome{Missed::delay, 10, 3, 55}}) {
    Cadence stalled{.due = 10, .period = 10, .policy = expected.policy};
    const Tick tick = stalled.take(45);
    CHECK(tick.due == to_time_point(expected.due));
    CHECK(tick.missed == expected.missed);
    CHECK(stalled.due == expected.next);

    Cadence merely_late{.due = 10, .period = 10, .policy = expected.policy};
    CHECK(merely_late.take(19).missed == 0);
    CHECK(merely_late.due == (expected.policy == Missed::delay ? 29 : 20));
  }
}

TEST_CASE("a cadence spans the whole of time") {
  Cadence cadence{.due = long_ago, .period = 2};
  CHECK(cadence.take(never - 1).due == to_time_point(never - 1));
  CHECK(cadence.due == never);
}

#ifdef __SIZEOF_INT128__
__extension__ using Wide = __int128;

template <class Period>
void check_against_wide_arithmetic() {
  std::mt19937_64 random(1);
  using PerDenominator = std::ratio<std::nano::den, Period::den>;
  for (int round = 0; round < 20'000; ++round) {
    const auto count = static_cast<std::int64_t>(random()) >> random() % 64;
    const Wide scaled = Wide{count} * Period::num * PerDenominator::num;
    const Wide exact = scaled / PerDenominator::den + (scaled % PerDenominator::den > 0 ? 1 : 0);
    const auto expected = static_cast<Nanos>(std::clamp<Wide>(exact, long_ago, never));
    REQUIRE(Duration(std::chrono::duration<std::int64_t, Period>(count)).nanos() == expected);
  }
}
#endif

TEST_CASE("any unit converts as it would with 128-bit integers") {
#ifdef __SIZEOF_INT128__
  check_against_wide_arithmetic<std::milli>();
  check_against_wide_arithmetic<std::pico>();
  check_against_wide_arithmetic<std::ratio<1, 60>>();
  check_against_wide_arithmetic<std::ratio<1001, 30'000>>();
  check_against_wide_arithmetic<std::ratio<10'000'000'000, 7>>();
  check_against_wide_arithmetic<std::ratio<999'999'937, 999'999'999'999'999'989>>();
#else
  horolog::test::skip("this compiler has none to compare with");
#endif
}

}  // namespace
}  // namespace horolog
