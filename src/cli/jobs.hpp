// horolog jobs: shows and changes what a store holds.
#pragma once

#include "command.hpp"

namespace horolog::cli {

Command add_jobs(CLI::App& app);

}  // namespace horolog::cli
