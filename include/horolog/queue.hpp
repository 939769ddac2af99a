// Two clock-free, intrusive queues of deadlines, for those who bring their own clock.
#pragma once

#include <horolog/queue/heap.hpp>
#include <horolog/queue/node.hpp>
#include <horolog/queue/wheel.hpp>
