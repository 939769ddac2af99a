// Everything but <horolog/cron.hpp>, <horolog/durable.hpp> and <horolog/adapters/>.
#pragma once

#include <horolog/chan.hpp>
#include <horolog/coro.hpp>
#include <horolog/deadline_token.hpp>
#include <horolog/executor.hpp>
#include <horolog/loop.hpp>
#include <horolog/patterns.hpp>
#include <horolog/queue.hpp>
#include <horolog/runtime.hpp>
#include <horolog/scheduler.hpp>
#include <horolog/sim.hpp>
#include <horolog/sleep.hpp>
#include <horolog/thread.hpp>
#include <horolog/ticker.hpp>
#include <horolog/time.hpp>
#include <horolog/timer.hpp>
#include <horolog/wall_timer.hpp>
