// What `horolog probe` measures, and the conclusion that it draws.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <horolog/wake/mechanism.hpp>

namespace horolog::cli {

using Micros = std::chrono::duration<double, std::micro>;

// Lateness on a logarithmic scale. The first and last bins also take what lies beyond them.
struct Histogram {
  static constexpr Micros lowest{0.1};
  static constexpr std::size_t decades = 5;
  static constexpr std::size_t bins_per_decade = 4;

  // From 0 at the scale's left end to 1 at its right.
  [[nodiscard]] static double position_of(Micros lateness) noexcept;

  std::array<std::size_t, decades * bins_per_decade> counts{};
};

struct Figures {
  // Requires at least one sample.
  [[nodiscard]] static Figures of(std::vector<Micros> lateness, double cpu_share);

  Micros p50{}, p99{}, worst{};
  double cpu_share = 0;  // of one core
  Histogram histogram;
};

struct Measured {
  Wake wake;
  Figures sleeping;
  Figures spinning;
};

struct Refused {
  Wake wake;
  std::string cause;
};

struct Plan {
  std::vector<Wake> mechanisms;
  std::chrono::nanoseconds delay;
  std::chrono::nanoseconds spin;
  std::size_t samples;                                 // for each mechanism, with and again without spinning
  std::optional<std::chrono::nanoseconds> time_limit;  // after which it makes do with fewer
};

struct Survey {
  // Null if nothing was measured.
  [[nodiscard]] const Measured* recommended() const noexcept;
  // Whether other work took so much of the machine that the figures and the advice describe that load.
  [[nodiscard]] bool too_busy() const noexcept;

  std::string machine;
  Micros delay{}, spin{};
  std::size_t samples = 0;
  std::vector<Measured> measured;
  std::vector<Refused> refused;
  double contention = 0;  // the share of its time that a thread with work to do was kept off a core
};

// The processor time that the calling thread has used.
[[nodiscard]] Micros thread_cpu_time() noexcept;

// Between measurements, `on_progress` hears which share of the work is done. A test can stand in for the
// machine's load with a `cpu_clock` of its own.
[[nodiscard]] Survey run_survey(const Plan& plan, const std::function<void(double)>& on_progress,
                                const std::function<Micros()>& cpu_clock = thread_cpu_time);

}  // namespace horolog::cli
