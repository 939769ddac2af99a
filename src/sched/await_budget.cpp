#include <horolog/detail/await_budget.hpp>

namespace horolog::detail {
namespace {

constinit thread_local unsigned awaits_spent = 0;

}  // namespace

bool spend_await_budget() noexcept { return ++awaits_spent <= await_budget; }

void refill_await_budget() noexcept { awaits_spent = 0; }

}  // namespace horolog::detail
