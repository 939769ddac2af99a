// Awaiters for any coroutine type, which are sleep() and AsyncTicker, and a small Task for programs that have
// none.
#pragma once

#include <horolog/coro/async_ticker.hpp>
#include <horolog/coro/sleep.hpp>
#include <horolog/coro/task.hpp>
