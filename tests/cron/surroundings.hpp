// The variables and folders from which zones are read.
#pragma once

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <system_error>

namespace horolog::test {

// Sets a variable of the environment, or removes it, for as long as it lives.
class Setting {
 public:
  Setting(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* const old = std::getenv(name)) old_ = old;
    set(value);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { set(old_); }

 private:
  void set(const std::optional<std::string>& value) const {
#ifdef _WIN32
    _putenv_s(name_, value ? value->c_str() : "");  // there an empty variable is no variable
#else
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
    tzset();
#endif
  }

  const char* name_;
  std::optional<std::string> old_;
};

struct ScratchFolder {
  explicit ScratchFolder(const std::string& name)
      : path(std::filesystem::temp_directory_path() /
             ("horolog-" + name + "-" + std::to_string(std::random_device()()))) {
    std::filesystem::create_directories(path);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path;
};

inline std::filesystem::path installed_database() {
  const char* const folder = std::getenv("TZDIR");
  return folder != nullptr ? folder : "/usr/share/zoneinfo";
}

}  // namespace horolog::test
