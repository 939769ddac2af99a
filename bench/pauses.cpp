// The cases in which a scheduler could stall for long, or keep memory that it no longer needs.

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <horolog/loop.hpp>
#include <horolog/sim.hpp>
#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>
#ifdef HOROLOG_HAS_CRON
#include <horolog/cron.hpp>
#endif

#include "measure.hpp"
#include "table.hpp"

namespace bench {
namespace {

struct Cost {
  Ns elapsed{};
  Ns cpu{};  // of the calling thread, so that it leaves out any time for which another had the core
};

template <class Work>
Cost cost_of(Work work) {
  const Ns start = now();
  const Ns cpu_before = thread_cpu();
  work();
  return {.elapsed = now() - start, .cpu = thread_cpu() - cpu_before};
}

double megabytes_since(double bytes_before) { return (resident_bytes() - bytes_before) / 1e6; }

std::string millions(std::size_t count) { return std::to_string(count / 1'000'000) + "M"; }

// Each case gets a process of its own, so that none finds memory that an earlier one has freed.
template <class Case>
void isolated(Case run) {
  const pid_t child = ::fork();
  if (child == 0) {
    run();
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) != child || status != 0)
    throw std::runtime_error("a case failed");
}

// Many timers were due within one second, and all have been postponed since. One other is still due at the
// end of that second, and the Loop has nothing else to do.
class Postponed {
 public:
  Postponed(std::size_t count, Ns spread) : crowd_(count) {
    for (auto& timer : crowd_) timer.emplace(loop, [] {});
    const Ns first = now() + 100ms + Ns(200 * count);  // leaves time for the set-up
    Random random(1);
    const auto span = static_cast<std::size_t>(spread.count());
    for (auto& timer : crowd_) timer->start_at(horolog::TimePoint(first + Ns(random.below(span))));
    due = first + spread;
    lone_.start_at(horolog::TimePoint(due));
    loop.poll();  // so that the timers have been queued for their first deadlines
    for (auto& timer : crowd_) timer->start(1h);
    if (now() > first) throw std::runtime_error("the machine is too busy: the set-up overran");
  }

  horolog::Loop loop;
  Ns due{};
  std::optional<Ns> fired_at;

 private:
  std::vector<std::optional<horolog::Timer>> crowd_;
  horolog::Timer lone_{loop, [this] { fired_at = now(); }};
};

// run_once() hides its turns, so those are timed in a second trial, where this function does the waiting.
void postponed_timers(std::size_t count, const char* shape, Ns spread) {
  std::optional<Postponed> trial(std::in_place, count, spread);
  const Cost whole_wait = cost_of([&] { trial->loop.run_once(); });
  const Ns delay = trial->fired_at.value() - trial->due;

  trial.emplace(count, spread);
  Cost longest;
  for (pollfd watched{.fd = trial->loop.fd(), .events = POLLIN, .revents = 0}; !trial->fired_at;) {
    ::poll(&watched, 1, -1);
    const Cost turn = cost_of([&] { trial->loop.poll(); });
    longest = {.elapsed = std::max(longest.elapsed, turn.elapsed), .cpu = std::max(longest.cpu, turn.cpu)};
  }
  print_figures(millions(count) + ", " + shape,
                {millis(delay), millis(longest.elapsed), millis(longest.cpu), millis(whole_wait.cpu)});
}

void flood_of_posts() {
  constexpr std::size_t poster_count = 4;
  constexpr std::size_t posts_each = 500'000;
  horolog::Loop loop;
  const double before = resident_bytes();
  Ns last_tick = now();
  Ns longest_gap{};
  const horolog::Ticker ticker(loop, 10ms, [&] {
    const Ns tick = now();
    longest_gap = std::max(longest_gap, tick - std::exchange(last_tick, tick));
  });

  std::size_t received = 0;
  const auto receive = [&] {
    if (++received == poster_count * posts_each) loop.stop();
  };
  std::vector<std::jthread> posters(poster_count);
  for (std::jthread& poster : posters) {
    poster = std::jthread([&] {
      for (std::size_t sent = 0; sent < posts_each; ++sent) loop.post(receive);
    });
  }
  loop.run_forever();
  loop.run_for(100ms);  // the tick that ends the last gap is still to come
  posters.clear();
  print_figures("4 threads post 500,000 each", {millis(longest_gap), megabytes_since(before)});
}

#ifdef HOROLOG_HAS_CRON
// The Sim's day begins at midnight, and the jobs are spread over the seconds of its last twelve hours.
void wall_clock_steps() {
  horolog::Sim sim;
  std::deque<horolog::cron::Job> jobs;
  for (int index = 0; index < 300'000; ++index) {
    const std::string time = std::to_string(index % 60) + " " + std::to_string(index / 60 % 60) + " " +
                             std::to_string(12 + index / 3600 % 12);
    jobs.emplace_back(sim, horolog::cron::Schedule::parse(time + " * * *", "UTC"), [] {});
  }
  sim.advance(1min);
  for (const Ns step : {Ns(1ms), Ns(-1ms)}) {
    const Cost cost = cost_of([&] { sim.set_wall(sim.wall_now() + step); });
    print_figures(step > 0s ? "forward by 1 ms" : "back by 1 ms", {millis(cost.elapsed), millis(cost.cpu)});
  }
}
#endif

void a_few_long_timeouts(std::size_t count) {
  constexpr std::size_t one_in = 500;
  horolog::Loop loop;
  const double before = resident_bytes();
  for (std::size_t index = 0; index < count; ++index)
    loop.set_timeout(index % one_in == 0 ? Ns(1h) : Ns(1ms), [] {});
  const double at_peak = megabytes_since(before);
  while (loop.pending() > count / one_in) loop.run_once();
  loop.run_for(100ms);
  print_figures(millions(count), {at_peak, megabytes_since(before)});
}

}  // namespace
}  // namespace bench

int main() try {
  using namespace bench;
  const auto sizes = {std::size_t{1'000'000}, std::size_t{10'000'000}};
  print_headings("one timer due after many that were postponed, ms",
                 {"its delay", "longest turn", "turn's CPU", "all CPU"});
  for (const std::size_t count : sizes) {
    isolated([&] { postponed_timers(count, "first due within a millisecond", 1ms); });
    isolated([&] { postponed_timers(count, "first due within a second", 1s); });
  }

  print_headings("a 10 ms ticker in a flood of posts", {"worst gap, ms", "MB kept"});
  isolated(flood_of_posts);

#ifdef HOROLOG_HAS_CRON
  print_headings("Sim::set_wall beside 300,000 cron jobs, ms", {"elapsed", "CPU"});
  isolated(wall_clock_steps);
#endif

  print_headings("set_timeouts, of which one in 500 is long", {"MB at peak", "MB kept"});
  for (const std::size_t count : sizes) isolated([&] { a_few_long_timeouts(count); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
