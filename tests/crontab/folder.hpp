// A temporary folder that every user may read, and that goes with its contents.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace horolog::test {

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

  // Replaces the file in one step, and returns its path.
  std::string write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

// Empty if it cannot be read.
[[nodiscard]] std::string contents_of(const std::string& path);

[[nodiscard]] bool contains(std::string_view text, std::string_view part);

}  // namespace horolog::test
