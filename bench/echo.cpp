// An Asio echo server on loopback, with an idle timeout that every message restarts: with asio::steady_timer,
// with horolog::Timer, and with no timeout as the floor. Each trial has a fresh server process and a client
// process, which keeps one message in flight on each connection. The figures are the server's.

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <system_error>
#include <utility>
#include <vector>

#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>

#include <horolog/adapters/asio.hpp>
#include <horolog/timer.hpp>

#include "measure.hpp"
#include "table.hpp"

namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;
using Message = std::array<char, 64>;

constexpr std::size_t connections = 10'000;
constexpr auto idle_limit = 30s;
constexpr auto measured_span = 500ms;
constexpr int rounds = 3;
constexpr auto planned_time = 12s;  // no round starts that is likely to end later
constexpr auto time_limit = 15s;
const bench::Ns program_start = bench::now();

struct Figures {
  double messages_per_second;
  double cpu_nanos_per_message;
  double user_nanos_per_message;  // the part outside the kernel, which samples it
  double bytes_per_connection;
};

template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

bench::Ns user_cpu() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return std::chrono::seconds(usage.ru_utime.tv_sec) + std::chrono::microseconds(usage.ru_utime.tv_usec);
}

struct NoTimeout {
  NoTimeout(horolog::Loop& /*loop*/, tcp::socket& /*socket*/) {}
  void restart(tcp::socket& /*socket*/) {}
};

struct AsioTimeout {
  AsioTimeout(horolog::Loop& /*loop*/, tcp::socket& socket) : timer(socket.get_executor()) {}

  void restart(tcp::socket& socket) {
    timer.expires_after(idle_limit);
    timer.async_wait([&socket](asio::error_code error) {
      if (!error) socket.close();
    });
  }

  asio::steady_timer timer;
};

struct HorologTimeout {
  HorologTimeout(horolog::Loop& loop, tcp::socket& socket) : timer(loop, [&socket] { socket.close(); }) {}
  void restart(tcp::socket& /*socket*/) { timer.start(idle_limit); }

  horolog::Timer timer;
};

template <class Timeout>
class Connection {
 public:
  Connection(horolog::Loop& loop, tcp::socket socket, std::size_t& echoed)
      : socket_(std::move(socket)), echoed_(echoed), timeout_(loop, socket_) {
    read();
  }

 private:
  void read() {
    timeout_.restart(socket_);
    socket_.async_read_some(asio::buffer(message_), [this](asio::error_code error, std::size_t size) {
      if (error) throw std::system_error(error, "read");
      asio::async_write(socket_, asio::buffer(message_, size), [this](asio::error_code failure, std::size_t) {
        if (failure) throw std::system_error(failure, "write");
        ++echoed_;
        read();
      });
    });
  }

  tcp::socket socket_;
  Message message_{};
  std::size_t& echoed_;
  [[no_unique_address]] Timeout timeout_;
};

template <class Timeout>
Figures serve(int listener) {
  asio::io_context io(1);
  tcp::acceptor acceptor(io, tcp::v4(), listener);
  const double bytes_before = bench::resident_bytes();
  horolog::Loop loop;
  const horolog::AsioDriver driver(loop, io);

  std::size_t echoed = 0;
  std::deque<Connection<Timeout>> open;
  while (open.size() < connections) open.emplace_back(loop, acceptor.accept(), echoed);
  const auto echo_until = [&](std::size_t goal) {
    while (echoed < goal && io.run_one() != 0) {
    }
  };
  echo_until(connections);  // warms up

  // Asio serves the connections in waves, all the reads and then all the writes. Whole waves are measured.
  echoed = 0;
  const bench::Ns start = bench::now();
  const bench::Ns cpu_start = bench::process_cpu();
  const bench::Ns user_start = user_cpu();
  for (std::size_t goal = connections; bench::now() - start < measured_span; goal += connections) {
    echo_until(goal);
  }
  return {.messages_per_second = 1e9 / bench::nanos_each(bench::now() - start, echoed),
          .cpu_nanos_per_message = bench::nanos_each(bench::process_cpu() - cpu_start, echoed),
          .user_nanos_per_message = bench::nanos_each(user_cpu() - user_start, echoed),
          .bytes_per_connection = (bench::resident_bytes() - bytes_before) / connections};
}

// Until the server hangs up.
void play_clients(const sockaddr_in& server) {
  const int set = checked(::epoll_create1(0), "epoll_create1");
  Message message{};
  for (std::size_t index = 0; index < connections; ++index) {
    const int client = checked(::socket(AF_INET, SOCK_STREAM, 0), "socket");
    const linger reset_on_close{.l_onoff = 1, .l_linger = 0};  // so that no port is left in TIME_WAIT
    ::setsockopt(client, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close);
    checked(::connect(client, reinterpret_cast<const sockaddr*>(&server), sizeof server), "connect");
    epoll_event interest{.events = EPOLLIN, .data = {.fd = client}};
    checked(::epoll_ctl(set, EPOLL_CTL_ADD, client, &interest), "epoll_ctl");
    checked(::send(client, message.data(), message.size(), MSG_NOSIGNAL), "send");
  }
  for (std::array<epoll_event, 256> ready;;) {
    const int count = checked(::epoll_wait(set, ready.data(), ready.size(), -1), "epoll_wait");
    for (int index = 0; index < count; ++index) {
      const int client = ready[static_cast<std::size_t>(index)].data.fd;
      const ssize_t size = ::recv(client, message.data(), message.size(), 0);
      if (size <= 0 || ::send(client, message.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) < 0)
        return;
    }
  }
}

template <class Body>
pid_t in_child(Body body) {
  const pid_t child = checked(::fork(), "fork");
  if (child != 0) return child;
  ::alarm(static_cast<unsigned>(std::max<long>((program_start + time_limit - bench::now()) / 1s, 1)));
  try {
    body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "echo: %s\n", error.what());
    std::_Exit(1);
  }
  std::_Exit(0);
}

bool succeeded(pid_t child) {
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

struct Contender {
  const char* name;
  Figures (*serve)(int listener);
  std::vector<Figures> trials{};

  void run_trial() {
    const int listener = checked(::socket(AF_INET, SOCK_STREAM, 0), "socket");
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    checked(::bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    checked(::listen(listener, connections), "listen");

    void* const shared =
        ::mmap(nullptr, sizeof(Figures), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    checked(shared == MAP_FAILED ? -1 : 0, "mmap");
    const pid_t server = in_child([&] { *static_cast<Figures*>(shared) = serve(listener); });
    ::close(listener);
    const pid_t clients = in_child([&] { play_clients(address); });
    const bool served = succeeded(server);
    if (!succeeded(clients) || !served) throw std::runtime_error("a trial failed or ran out of time");
    trials.push_back(*static_cast<Figures*>(shared));
    ::munmap(shared, sizeof(Figures));
  }

  [[nodiscard]] double percentile(double Figures::* figure, double share = 0.5) const {
    std::vector<double> values;
    values.reserve(trials.size());
    for (const Figures& trial : trials) values.push_back(trial.*figure);
    return bench::percentile(values, share);
  }
};

void raise_descriptor_limit() {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  if (limit.rlim_max < connections + 100)
    throw std::runtime_error("ulimit -Hn is too low for the connections");
  limit.rlim_cur = connections + 100;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

}  // namespace

int main() try {
  raise_descriptor_limit();
  std::array contenders{Contender{"no timeout", serve<NoTimeout>},
                        Contender{"asio::steady_timer", serve<AsioTimeout>},
                        Contender{"horolog::Timer", serve<HorologTimeout>}};
  // In turns, so that a change in the machine's load falls on all alike. A slow machine gets fewer rounds.
  for (int round = 1; round <= rounds; ++round) {
    for (Contender& contender : contenders) contender.run_trial();
    if ((bench::now() - program_start) / round * (round + 1) > planned_time) break;
  }

  std::printf("Asio echo server, %zu connections, median of %zu trials\n", connections,
              contenders[0].trials.size());
  bench::print_headings("idle timeout; times are ns a message",
                        {"messages/s", "CPU", "least CPU", "most CPU", "user CPU", "bytes/conn"});
  for (const Contender& row : contenders) {
    bench::print_figures(
        row.name,
        {row.percentile(&Figures::messages_per_second), row.percentile(&Figures::cpu_nanos_per_message),
         row.percentile(&Figures::cpu_nanos_per_message, 0),
         row.percentile(&Figures::cpu_nanos_per_message, 1), row.percentile(&Figures::user_nanos_per_message),
         row.percentile(&Figures::bytes_per_connection)});
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "echo: %s\n", error.what());
  return 1;
}
