// How late 1 ms timers and 60 Hz frames are, and what spinning costs.

#include <cstdio>
#include <thread>
#include <vector>

#include <horolog/horolog.hpp>

#include "measure.hpp"
#include "table.hpp"

namespace {

using namespace bench;

constexpr Ns frame_time = 16'666'667ns;

struct Run {
  std::vector<Ns> lateness;
  double cpu_percent = 0;

  [[nodiscard]] double median_micros() const { return micros(median(lateness)); }
};

// `wait` blocks once, and returns how late it was.
template <class Wait>
Run measure(const char* name, std::size_t count, Wait wait) {
  Run run;
  run.lateness.reserve(count);
  const Ns cpu_before = process_cpu();
  const Ns begin = now();
  while (run.lateness.size() < count) run.lateness.push_back(wait());
  run.cpu_percent = 100 * micros(process_cpu() - cpu_before) / micros(now() - begin);
  print_figures(name, {run.median_micros(), micros(percentile(run.lateness, 0.99)),
                       micros(percentile(run.lateness, 1)), run.cpu_percent});
  return run;
}

Run time_timers(const char* name, horolog::LoopOptions options) {
  horolog::Loop loop(options);
  Ns fired_at{};
  horolog::Timer timer(loop, [&] { fired_at = now(); });
  return measure(name, 1500, [&] {
    const Ns deadline = now() + 1ms;
    timer.start_at(horolog::TimePoint(deadline));
    loop.run();
    return fired_at - deadline;
  });
}

// Lateness is from the ideal grid and not from what the Pacer says was due, so any drift would be in it.
Run time_frames(const char* name, std::size_t count, horolog::PacerOptions options) {
  horolog::Pacer pacer(frame_time, options);
  Ns ideal = pacer.deadline().time_since_epoch() - frame_time;
  return measure(name, count, [&] {
    const horolog::Tick tick = pacer.wait();
    ideal += frame_time * static_cast<int>(tick.missed + 1);
    return now() - ideal;
  });
}

// How much later the last third of the frames is than the first.
double drift_micros(const Run& run) {
  const auto third = std::ssize(run.lateness) / 3;
  const std::vector first(run.lateness.begin(), run.lateness.begin() + third);
  const std::vector last(run.lateness.end() - third, run.lateness.end());
  return micros(std::chrono::abs(median(last) - median(first)));
}

void report(const char* name, double value, double limit, const char* unit) {
  std::printf("%-48s %9s %-2s  target < %g %-2s  %s\n", name, two_digits(value).c_str(), unit, limit, unit,
              value < limit ? "met" : "MISSED");
}

}  // namespace

int main() {
  print_headings("lateness", {"median, us", "p99, us", "worst, us", "% of a core"});
  time_timers("1 ms timers, Wake::timerfd", {.wake = horolog::Wake::timerfd});
  time_timers("1 ms timers", {});
  const Run timers = time_timers("1 ms timers, spin = 150us", {.spin = 150us});
  measure("60 Hz by std::this_thread::sleep_until", 90, [due = now()]() mutable {
    std::this_thread::sleep_until(horolog::TimePoint(due += frame_time));
    return now() - due;
  });
  time_frames("60 Hz Pacer, spin = 0", 90, {.spin = 0us});
  const Run frames = time_frames("60 Hz Pacer", 360, {});

  std::puts("");
  report("1 ms timers, spin = 150us: median lateness", timers.median_micros(), 2, "us");
  report("1 ms timers, spin = 150us: share of a core", timers.cpu_percent, 20, "%");
  report("60 Hz Pacer: median lateness", frames.median_micros(), 10, "us");
  report("60 Hz Pacer: drift over 6 s", drift_micros(frames), 10, "us");
}
