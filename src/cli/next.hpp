// horolog next: prints when a cron expression fires.
#pragma once

#include "command.hpp"

namespace horolog::cli {

Command add_next(CLI::App& app);

}  // namespace horolog::cli
