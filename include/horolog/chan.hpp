// Go's vocabulary for threads and coroutines: channels, timers that are received from, and select.
#pragma once

#include <horolog/chan/channel.hpp>
#include <horolog/chan/select.hpp>
#include <horolog/chan/timer.hpp>
