// Runs the built horolog command as a user would, with no shell in between.
#pragma once

#include <string>
#include <vector>

namespace horolog::test {

enum class Output { pipe, terminal, full_disk };

struct Outcome {
  int status;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

Outcome run_horolog(std::vector<std::string> arguments, Output output = Output::pipe);

// Checks for status 2, no output, and a single line on standard error that contains `cause`.
void check_refused(const Outcome& outcome, const std::string& cause);

}  // namespace horolog::test
