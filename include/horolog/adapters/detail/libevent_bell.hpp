// Wakes libevent from another thread. Its own way to do so works only in programs that have switched on its
// locking, so this is a pair of sockets, which it can watch on every system.
// Threads: ring() may come from any.
#pragma once

#include <event2/util.h>

#ifndef _WIN32
#include <unistd.h>
#endif

#include <array>
#include <atomic>
#include <cstddef>

namespace horolog::detail {

class LibeventBell {
 public:
  LibeventBell() = default;
  LibeventBell(const LibeventBell&) = delete;
  LibeventBell& operator=(const LibeventBell&) = delete;

  ~LibeventBell() {
    for (const evutil_socket_t end : ends_) {
      if (end != -1) evutil_closesocket(end);
    }
  }

  // Returns whether it succeeded.
  [[nodiscard]] bool open() noexcept {
#ifdef _WIN32
    constexpr int family = AF_INET;
#else
    constexpr int family = AF_UNIX;
#endif
    if (evutil_socketpair(family, SOCK_STREAM, 0, ends_.data()) != 0) return false;
    set_flags();
    return true;
  }

  // Readable from ring() until silence().
  [[nodiscard]] evutil_socket_t socket() const noexcept { return ends_[0]; }

  void ring() noexcept {
    if (!is_ringing_.exchange(true)) ::send(static_cast<Native>(ends_[1]), "", 1, 0);
  }

  void silence() noexcept {
    char byte = 0;
    if (is_ringing_.load() && ::recv(static_cast<Native>(ends_[0]), &byte, 1, 0) == 1)
      is_ringing_.exchange(false);
  }

  // In a forked child, so that it takes none of its parent's rings. libevent knows the numbers, so those
  // stay.
  void replace() noexcept {
#ifndef _WIN32
    LibeventBell fresh;
    if (ends_[0] == -1 || !fresh.open()) return;
    for (const std::size_t end : {0U, 1U}) ::dup2(fresh.ends_[end], ends_[end]);
    set_flags();
    if (is_ringing_.exchange(false)) ring();
#endif
  }

 private:
#ifdef _WIN32
  using Native = SOCKET;
#else
  using Native = int;
#endif

  void set_flags() noexcept {
    for (const evutil_socket_t end : ends_) {
      evutil_make_socket_nonblocking(end);
      evutil_make_socket_closeonexec(end);
    }
  }

  std::array<evutil_socket_t, 2> ends_{-1, -1};
  std::atomic<bool> is_ringing_{false};  // it stays set until the byte has been read
};

}  // namespace horolog::detail
