// Cuts a stream of bytes into lines, in bounded memory.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace horolog::crontab {

class LineBuffer {
 public:
  // A longer line comes out in pieces, which are cut between UTF-8 characters.
  static constexpr std::size_t longest = std::size_t{16} << 10U;

  // Returns the lines that are now complete, each with its line feed.
  [[nodiscard]] std::string append(std::string_view bytes);

  // Returns the unfinished line, if there is one, as a finished one.
  [[nodiscard]] std::string flush();

 private:
  std::string held_;
};

}  // namespace horolog::crontab
