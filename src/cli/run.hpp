// horolog run: runs the jobs of a crontab, in the foreground.
#pragma once

#include "command.hpp"

namespace horolog::cli {

Command add_run(CLI::App& app);

}  // namespace horolog::cli
