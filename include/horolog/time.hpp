// Durations, saturating arithmetic and the ticks of a period. Usable alone: nothing here reads a clock.
#pragma once

#include <horolog/time/cadence.hpp>
#include <horolog/time/duration.hpp>
#include <horolog/time/nanos.hpp>
