// Retries a flaky call with backoff, within an overall time limit.

#include <cstdio>
#include <optional>

#include <horolog/patterns.hpp>

using namespace std::chrono_literals;

int main() {
  int calls = 0;
  const auto fetch_price = [&] { return ++calls < 3 ? std::nullopt : std::optional(42); };

  const horolog::Deadline limit(30s);
  const std::optional<int> price = horolog::retry({.first = 5ms, .attempts = 5}, fetch_price, limit.token());

  std::printf("got %d after %d calls\n", price.value_or(-1), calls);
  return price == 42 && calls == 3 ? 0 : 1;
}
