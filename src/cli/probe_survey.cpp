#include "probe_survey.hpp"

#include <algorithm>
#include <cmath>
#include <system_error>
#include <thread>

#include <horolog/loop.hpp>
#include <horolog/timer.hpp>

#include "machine.hpp"

namespace horolog::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::steady_clock;

// Lateness cannot tell a busy machine from a slow one: a core that never idles can even wake sooner. So this
// spins now and then, and sees how much of that time the thread was really running.
class ContentionGauge {
 public:
  explicit ContentionGauge(const std::function<Micros()>& cpu_clock) : cpu_clock_(cpu_clock) {}

  void sample() {
    constexpr auto length =
        20ms;  // several time slices, since a thread that has slept gets its first at once
    const Micros cpu_before = cpu_clock_();
    const TimePoint begin = steady_clock::now();
    do {
      last_end_ = steady_clock::now();
    } while (last_end_ - begin < length);
    cpu_ += cpu_clock_() - cpu_before;
    elapsed_ += last_end_ - begin;
  }

  void sample_if_due() {
    if (steady_clock::now() - last_end_ >= 250ms) sample();
  }

  // Requires a sample.
  [[nodiscard]] double contention() const { return std::clamp(1 - cpu_ / elapsed_, 0.0, 1.0); }

 private:
  const std::function<Micros()>& cpu_clock_;
  TimePoint last_end_;
  Micros elapsed_{};
  Micros cpu_{};
};

class Series {
 public:
  void extend(const LoopOptions& options, nanoseconds delay, std::size_t count) {
    Loop loop(options);
    TimePoint fired_at;
    Timer timer(loop, [&] { fired_at = loop.now(); });
    const auto sample = [&](nanoseconds span) {
      const TimePoint deadline = loop.now() + span;
      timer.start_at(deadline);
      loop.run();
      return fired_at - deadline;
    };
    sample(options.spin.get() < delay ? options.spin.get() + 20us : 0us);  // a first wait is a cold one

    const TimePoint begin = loop.now();
    const Micros cpu_before = cpu_time_of(CpuUser::process);
    for (; count > 0; --count) lateness_.emplace_back(sample(delay));
    cpu_ += cpu_time_of(CpuUser::process) - cpu_before;
    elapsed_ += loop.now() - begin;
  }

  [[nodiscard]] Figures figures() const { return Figures::of(lateness_, cpu_ / elapsed_); }

 private:
  std::vector<Micros> lateness_;
  Micros elapsed_{};
  Micros cpu_{};
};

struct Candidate {
  void extend(const Plan& plan, std::size_t count) {
    if (refusal) return;
    try {
      sleeping.extend({.wake = wake}, plan.delay, count);
      spinning.extend({.wake = wake, .spin = plan.spin}, plan.delay, count);
    } catch (const std::system_error& error) {
      constexpr std::string_view prefix = "horolog: ";
      refusal = error.what();
      if (refusal->starts_with(prefix)) refusal->erase(0, prefix.size());
    }
  }

  Wake wake;
  Series sleeping{};
  Series spinning{};
  std::optional<std::string> refusal{};
};

std::string describe_machine() {
  const unsigned cores = std::thread::hardware_concurrency();
  return describe_system() + ", " + std::to_string(cores) + (cores == 1 ? " core" : " cores");
}

}  // namespace

double Histogram::position_of(Micros lateness) noexcept {
  return std::min(std::log10(std::max(lateness / lowest, 1.0)) / decades, 1.0);
}

Figures Figures::of(std::vector<Micros> lateness, double cpu_share) {
  std::ranges::sort(lateness);
  // By nearest rank, so that each figure is a sample.
  const auto percentile = [&](std::size_t percent) {
    return lateness[(lateness.size() * percent + 99) / 100 - 1];
  };
  Histogram histogram;
  const std::size_t bins = histogram.counts.size();
  for (const Micros sample : lateness) {
    const auto bin = static_cast<std::size_t>(Histogram::position_of(sample) * static_cast<double>(bins));
    ++histogram.counts[std::min(bin, bins - 1)];
  }
  return {percentile(50), percentile(99), lateness.back(), cpu_share, histogram};
}

// Medians that are this close trade places from run to run. Among them the order of Wake decides, which puts
// first what can do most and disturbs a program least.
const Measured* Survey::recommended() const noexcept {
  if (measured.empty()) return nullptr;
  const Micros best =
      std::ranges::min(measured, {}, [](const Measured& one) { return one.sleeping.p50; }).sleeping.p50;
  const Micros good_enough = std::max(best * 1.25, best + Micros(10));
  const Measured* choice = nullptr;
  for (const Measured& one : measured) {
    if (one.sleeping.p50 <= good_enough && (choice == nullptr || one.wake < choice->wake)) choice = &one;
  }
  return choice;
}

// One rival for the same core takes a half, and the housekeeping of an idle machine a few hundredths.
bool Survey::too_busy() const noexcept { return contention > 0.2; }

Micros thread_cpu_time() noexcept { return cpu_time_of(CpuUser::this_thread); }

// The mechanisms take short turns, so that a busy spell of the machine falls on all of them alike.
Survey run_survey(const Plan& plan, const std::function<void(double)>& on_progress,
                  const std::function<Micros()>& cpu_clock) {
  std::vector<Candidate> candidates;
  candidates.reserve(plan.mechanisms.size());
  for (const Wake wake : plan.mechanisms) candidates.push_back({wake});

  ContentionGauge gauge(cpu_clock);
  gauge.sample();

  const auto per_turn = static_cast<std::size_t>(std::clamp<std::int64_t>(10ms / plan.delay, 1, 10));
  const TimePoint begin = steady_clock::now();
  const auto share_of_time = [&] {
    return plan.time_limit ? Micros(steady_clock::now() - begin) / *plan.time_limit : 0.0;
  };
  std::size_t samples = 0;
  while (samples == 0 || (samples < plan.samples && share_of_time() < 1)) {
    const std::size_t count = std::min(per_turn, plan.samples - samples);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      const double share = static_cast<double>(samples * candidates.size() + index * count) /
                           static_cast<double>(plan.samples * candidates.size());
      on_progress(std::min(std::max(share, share_of_time()), 1.0));
      candidates[index].extend(plan, count);
    }
    samples += count;
    gauge.sample_if_due();
  }

  Survey survey{describe_machine(), plan.delay, plan.spin, samples, {}, {}, gauge.contention()};
  for (const Candidate& candidate : candidates) {
    if (candidate.refusal) {
      survey.refused.push_back({candidate.wake, *candidate.refusal});
    } else {
      survey.measured.push_back({candidate.wake, candidate.sleeping.figures(), candidate.spinning.figures()});
    }
  }
  return survey;
}

}  // namespace horolog::cli
