#include "race/workloads.hpp"

int main(int argc, char** argv) try {
  if (!bench::serve_any_variant({argc, argv})) throw std::invalid_argument("no such variant or workload");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
