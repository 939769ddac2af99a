// --store, and the variable that stands in for it.
#pragma once

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "crontab/environment.hpp"
#include "typed.hpp"

namespace horolog::cli {

class StoreOption {
 public:
  // This object must stay where it is until the command line has been parsed.
  void add_to(CLI::App& command, const std::string& purpose) {
    const std::string help =
        purpose + ": a SQLite file or a postgresql:// URL (default: $" + crontab::store_variable + ")";
    option_ = command.add_option("--store", given_, help)->type_name("STORE");
  }

  // Empty if there is none. An empty --store is more likely an unset variable than a wish to do without.
  [[nodiscard]] std::string location() const {
    if (option_->count() == 0) {
      const char* const variable = std::getenv(crontab::store_variable);
      return std::string(trimmed(variable != nullptr ? variable : ""));
    }
    if (trimmed(given_).empty())
      throw std::invalid_argument("--store is empty; give a path or a postgresql:// URL");
    return std::string(trimmed(given_));
  }

 private:
  CLI::Option* option_ = nullptr;
  std::string given_;
};

}  // namespace horolog::cli
