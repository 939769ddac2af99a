#include "crontab/folder.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/test.hpp"

namespace horolog::test {

namespace fs = std::filesystem;

Folder::Folder() {
  std::string pattern = fs::temp_directory_path() / "horolog-crontab-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = fs::canonical(pattern);
  fs::permissions(path_, fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, std::string_view text) const {
  const std::string draft = *this / (name + ".new");
  REQUIRE((std::ofstream(draft, std::ios::binary) << text << std::flush).good());
  fs::permissions(draft, fs::perms::others_read, fs::perm_options::add);
  fs::rename(draft, *this / name);
  return *this / name;
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace horolog::test
