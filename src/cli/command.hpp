// What a subcommand hands to main().
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace horolog::cli {

// For bad input and for any other failure. Status 1 is left for a subcommand's own "no".
inline constexpr int exit_error = 2;

struct Command {
  // The subcommand's options, owned by the application that they were added to.
  CLI::App* options;
  // Prints to standard output and returns the exit status. What it throws is reported with exit_error.
  std::function<int()> run;
};

}  // namespace horolog::cli
