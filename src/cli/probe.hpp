// horolog probe: measures each wake mechanism on this machine, and recommends one.
#pragma once

#include "command.hpp"

namespace horolog::cli {

Command add_probe(CLI::App& app);

}  // namespace horolog::cli
