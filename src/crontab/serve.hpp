// Makes this process a runner, with its signals, its children and its standard output.
#pragma once

#include "crontab/log.hpp"
#include "crontab/runner.hpp"

namespace horolog::crontab {

// Returns once a signal has shut it down, and throws if it could not start. If something will not end, it
// ends the process itself. Call it once, before there is any other thread, with a table that has no errors.
void serve(const RunnerOptions& options, LogFormat format, Table table);

}  // namespace horolog::crontab
