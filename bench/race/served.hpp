// What a timer adds to a server's message. Each connection is an object of its own on the heap, with its idle
// timer inside. A message goes to a connection at random and is read by a real system call, and a loop gets a
// turn after every 16 messages.
//
// The system call costs several times what the timer does. So spells of messages with and without the timer's
// work alternate, and the figure is the median difference. A drift in the machine's speed then cancels out.
// For a contender with a thread of its own, that is the time added on the serving thread alone.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <vector>

#include "race/harness.hpp"

namespace bench {

// What a message does: nothing, restart its connection's idle timeout, or end the oldest request in flight
// and begin a new one.
enum class Timeout { none, idle, request };

enum class Pace { flat_out, each_5us };

// Stands in for the sockets: a read is a system call that copies a few bytes and never blocks.
class Wire {
 public:
  Wire() {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "/dev/zero");
  }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire() { ::close(descriptor_); }

  std::size_t read(char* buffer) const {
    constexpr std::size_t message_size = 16;
    const ssize_t size = ::read(descriptor_, buffer, message_size);
    if (size < 0) throw std::system_error(errno, std::generic_category(), "read");
    return static_cast<std::size_t>(size);
  }

 private:
  int descriptor_ = ::open("/dev/zero", O_RDONLY | O_CLOEXEC);
};

template <Contender C>
class Server {
 public:
  explicit Server(std::size_t connection_count) {
    connections_.reserve(connection_count);
    repeat(contender_, connection_count, [&] {
      contender_.start(connections_.emplace_back(std::make_unique<Connection>(contender_))->idle,
                       idle_timeout);
    });
    repeat(contender_, requests_in_flight, [&] { requests_.add(); });
    if constexpr (ServiceContender<C>) contender_.flush();
  }

  // Gives each message more reads, until it takes about that long. Waiting on the clock instead would hide
  // the timer's cost in the wait.
  void slow_down_to(Ns per_message) {
    for (int round = 0; round < 3; ++round) {
      std::vector<double> spells(15);
      for (double& spell : spells) spell = time_a_spell<Timeout::none>();
      const double reads =
          static_cast<double>(reads_per_message_) * nanos_each(per_message, 1) / median(spells);
      reads_per_message_ = static_cast<std::size_t>(std::ceil(reads));
    }
  }

  // Serves a spell of messages, and returns the nanoseconds that each took.
  template <Timeout timeout>
  double time_a_spell() {
    constexpr std::size_t messages = 512;
    constexpr std::size_t messages_per_turn = 16;
    const Ns start = now();
    repeat(contender_, messages, [&] { on_message<timeout>(); }, messages_per_turn);
    return nanos_each(now() - start, messages);
  }

 private:
  // Every contender's is as large, and its timer is several cache lines away from what a read touches.
  struct Connection {
    explicit Connection(C& contender) : idle(contender) {}

    std::size_t received = 0;
    std::array<char, 512 - sizeof(std::size_t) - sizeof(typename C::Timer)> buffer{};
    typename C::Timer idle;
  };

  template <Timeout timeout>
  void on_message() {
    Connection& connection = *connections_[random_.below(connections_.size())];
    for (std::size_t done = 0; done < reads_per_message_; ++done) {
      connection.received += wire_.read(connection.buffer.data());
    }
    if constexpr (timeout == Timeout::idle) {
      contender_.restart(connection.idle, idle_timeout);
    } else if constexpr (timeout == Timeout::request) {
      contender_.start(requests_.renew(request_count_++ % requests_in_flight), request_timeout);
    }
  }

  C contender_;
  Wire wire_;
  std::size_t reads_per_message_ = 1;
  std::vector<std::unique_ptr<Connection>> connections_;
  Pool<C> requests_{contender_, requests_in_flight};
  std::size_t request_count_ = 0;
  Random random_{1};
};

// Ends the process, because taking a million connections down would last longer than the measurement.
template <Contender C, Timeout timeout>
[[noreturn]] void served(std::size_t connection_count, Pace pace) {
  Server<C> server(connection_count);
  if (pace == Pace::each_5us) server.slow_down_to(5us);
  std::vector<double> bare;
  std::vector<double> added;
  // A slow pace gives fewer spells a second, and each is noisier.
  for (const Ns end = now() + (pace == Pace::flat_out ? 600ms : 2s); now() < end;) {
    bare.push_back(server.template time_a_spell<Timeout::none>());
    added.push_back(server.template time_a_spell<timeout>() - bare.back());
  }
  std::printf("ns=%.2f bare_ns=%.2f\n", median(added), median(bare));
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace bench
