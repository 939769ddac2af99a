#include "support/allocations.hpp"

#include <atomic>
#include <new>

#include "support/test.hpp"

namespace horolog::test {
namespace {

std::atomic<std::size_t> made{0};
std::atomic<std::size_t> freed{0};
std::atomic<bool (*)()> refusal{nullptr};

void need_to_see_allocations() noexcept {
#if defined(_WIN32) && defined(HOROLOG_SHARED)
  skip("a DLL does not call the program's operator new");
#endif
}

}  // namespace

void before_allocating() {
  if (const auto refuse = refusal.load(std::memory_order_relaxed); refuse != nullptr && refuse()) {
    throw std::bad_alloc();
  }
  made.fetch_add(1, std::memory_order_relaxed);
}

void before_freeing(const void* block) noexcept {
  if (block != nullptr) freed.fetch_add(1, std::memory_order_relaxed);
}

std::size_t allocations() noexcept {
  need_to_see_allocations();
  return made.load();
}

std::ptrdiff_t live_allocations() noexcept { return static_cast<std::ptrdiff_t>(made.load() - freed.load()); }
void refuse_allocations_if(bool (*refuse)()) noexcept {
  need_to_see_allocations();
  refusal.store(refuse);
}

}  // namespace horolog::test
