// Awaiters for any coroutine type: sleep() and AsyncTicker. There is no task type here.
#pragma once

#include <horolog/coro/async_ticker.hpp>
#include <horolog/coro/sleep.hpp>
