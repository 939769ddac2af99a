#include "crontab/posix/pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace horolog::crontab {

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void Descriptor::make_nonblocking() const { checked(::fcntl(number_, F_SETFL, O_NONBLOCK), "fcntl"); }

Pipe Pipe::open() {
  std::array<int, 2> ends{};
  checked(::pipe(ends.data()), "pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void close_each_descriptor_from(int first) noexcept {
  constexpr rlim_t most = rlim_t{1} << 20U;  // for a limit that is infinite
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const auto end = static_cast<int>(std::min(files.rlim_cur, most));
  for (int number = first; number < end; ++number) ::close(number);
}

void write_all(int descriptor, std::string_view text) noexcept {
  while (!text.empty()) {
    if (const ssize_t written = ::write(descriptor, text.data(), text.size()); written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace horolog::crontab
