// horolog check: reports what is wrong with a crontab, and what its jobs mean.
#pragma once

#include "command.hpp"

namespace horolog::cli {

Command add_check(CLI::App& app);

}  // namespace horolog::cli
