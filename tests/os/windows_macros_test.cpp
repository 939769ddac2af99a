// A program may include <windows.h> first, with all its macros.

#include <bits/stdc++.h>
#include <windows.h>

#include "support/test.hpp"

// MinGW leaves these two out, and its standard library could not bear them. Microsoft's headers have both.
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))

#include <horolog/cron.hpp>
#include <horolog/horolog.hpp>

TEST_CASE("the headers work under the macros of Windows") {
  horolog::Sim sim({.auto_advance = true});
  horolog::retry(sim, {.first = 2s, .max = 3s, .jitter = 0, .attempts = 3}, [] { return false; });
  CHECK(sim.now() == horolog::TimePoint(5s));
}
