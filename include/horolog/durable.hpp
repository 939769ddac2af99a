// Timers and schedules that are kept in SQLite or PostgreSQL, so that they survive a restart and run once
// across machines. Link with horolog::durable. docs/durable.md has the promises and their limits.
#pragma once

#include <horolog/durable/error.hpp>
#include <horolog/durable/jobs.hpp>
#include <horolog/durable/options.hpp>
#include <horolog/durable/records.hpp>
#include <horolog/durable/run.hpp>
#include <horolog/durable/store.hpp>
#include <horolog/durable/timers.hpp>
