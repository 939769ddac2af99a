// How the benchmarks that have no peer print their figures.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

namespace bench {

// Two significant digits, which is all that the noise of a machine allows, and no exponent.
inline std::string two_digits(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1e", value);
  const double rounded = std::strtod(text.data(), nullptr);
  const int exponent =
      std::isnormal(rounded) ? static_cast<int>(std::floor(std::log10(std::abs(rounded)))) : 1;
  std::snprintf(text.data(), text.size(), "%.*f", std::max(0, 1 - exponent), rounded);
  return text.data();
}

inline constexpr int title_width = 52;
inline constexpr int column_width = 13;

inline void print_headings(const std::string& title, std::initializer_list<const char*> headings) {
  std::printf("%-*s", title_width, title.c_str());
  for (const char* const heading : headings) std::printf(" %*s", column_width, heading);
  std::puts("");
  std::fflush(stdout);
}

inline void print_figures(const std::string& title, std::initializer_list<double> figures) {
  std::printf("  %-*s", title_width - 2, title.c_str());
  for (const double figure : figures) std::printf(" %*s", column_width, two_digits(figure).c_str());
  std::puts("");
  std::fflush(stdout);
}

}  // namespace bench
