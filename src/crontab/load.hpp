// Reads a crontab from its file, and checks it against the system's users.
#pragma once

#include <string>

#include "crontab/parser.hpp"

namespace horolog::crontab {

struct Source {
  std::string path;
  Syntax syntax{};
};

enum class Purpose {
  check,   // perhaps on another machine than the one that will run it, so an unknown user is only a warning
  run,     // this process must be able to become each user
  reload,  // the same, and a pipe will not do, since it has been read to its end
};

// A file that cannot be read gives a table with that error.
[[nodiscard]] Table load(const Source& source, Purpose purpose);

}  // namespace horolog::crontab
