// Stands in for libFuzzer, so that every build and compiler gives each target a short, repeatable run.

#include <cstdint>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main() {
  constexpr int runs = 1000;
  std::mt19937 random(1);
  for (int run = 0; run < runs; ++run) {
    std::vector<std::uint8_t> input(random() % 1000);
    for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random());
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
