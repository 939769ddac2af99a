#include <horolog/detail/outside_work.hpp>

#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "os/linux/thread_work.hpp"
#include "os/posix/keep_errno.hpp"

namespace horolog::detail {
namespace {

// A folder of /proc whose entries are numbers. If it cannot be opened, it is empty.
class NumberedFolder {
 public:
  explicit NumberedFolder(const char* path) noexcept : folder_(::opendir(path)) {}

  [[nodiscard]] bool is_open() const noexcept { return folder_ != nullptr; }

  [[nodiscard]] struct stat status() const noexcept {
    struct stat status{};
    if (folder_) ::fstat(::dirfd(folder_.get()), &status);
    return status;
  }

  [[nodiscard]] std::vector<int> list() const {
    std::vector<int> numbers;
    if (!folder_) return numbers;
    ::rewinddir(folder_.get());
    while (const dirent* const entry = ::readdir(folder_.get())) {
      const std::string_view name = entry->d_name;
      int number = 0;
      if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc())
        numbers.push_back(number);
    }
    return numbers;
  }

 private:
  struct Close {
    void operator()(DIR* folder) const noexcept { ::closedir(folder); }
  };

  std::unique_ptr<DIR, Close> folder_;
};

void find_working_threads(const std::vector<int>& others, std::set<OutsideWork>& found) {
  // One thread can hand its work to another that has just been looked at. A second pass sees that.
  for (int passes = others.size() > 1 ? 2 : 1; passes > 0; --passes) {
    for (const int id : others) {
      if (const std::optional<OutsideWork> work = os::work_of_thread(id)) found.insert(*work);
    }
  }
}

using Ports = std::pair<in_port_t, in_port_t>;  // a socket's own, and its peer's

// The port lies at the same place in the addresses of IPv4 and of IPv6.
Ports ports_of(int socket) noexcept {
  const auto port = [&](auto get_name) {
    sockaddr_in6 address{};
    socklen_t size = sizeof address;
    return get_name(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 ? address.sin6_port
                                                                               : in_port_t();
  };
  return {port(::getsockname), port(::getpeername)};
}

// The states of TCP, as Linux numbers them. glibc's header for these clashes with the kernel's tcp_info.
enum TcpState : std::uint8_t { established = 1, syn_sent = 2, fin_wait1 = 4, fin_wait2 = 5 };

// The kernel keeps these times in ticks of up to 10 ms, so an answer within one tick looks like none. A new
// connection counts too, since many servers speak first.
bool awaits_answer(const tcp_info& info, Nanos recent) noexcept {
  const bool can_receive =
      info.tcpi_state == established || info.tcpi_state == fin_wait1 || info.tcpi_state == fin_wait2;
  return can_receive && info.tcpi_last_data_sent <= info.tcpi_last_data_recv &&
         info.tcpi_last_data_sent <= static_cast<std::uint32_t>(ceil_milliseconds(recent));
}

// A descriptor's number is used again as soon as it is closed, and a socket's inode is not.
OutsideWork work_of_socket(OutsideWork::Kind kind, int socket, const tcp_info& info) noexcept {
  struct stat status{};
  ::fstat(socket, &status);
  return {kind, status.st_ino, info.tcpi_data_segs_out};
}

struct TcpSocket {
  int descriptor;
  tcp_info info;
};

// Adds those of the descriptors that are TCP sockets. Returns false if any has been closed.
bool find_tcp_sockets(const std::vector<int>& descriptors, std::vector<TcpSocket>& sockets) {
  bool are_all_open = true;
  for (const int descriptor : descriptors) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
      sockets.push_back({descriptor, info});
    } else if (errno == EBADF) {
      are_all_open = false;
    }
  }
  return are_all_open;
}

void find_tcp_transfers(const std::vector<TcpSocket>& sockets, Nanos recent, std::set<OutsideWork>& found) {
  std::vector<std::pair<int, OutsideWork>> unanswered;
  for (const auto& [descriptor, info] : sockets) {
    if (info.tcpi_notsent_bytes != 0 || info.tcpi_state == syn_sent) {
      found.insert(work_of_socket(OutsideWork::Kind::unsent_bytes, descriptor, info));
    } else if (awaits_answer(info, recent)) {
      unanswered.emplace_back(descriptor, work_of_socket(OutsideWork::Kind::request, descriptor, info));
    }
  }
  if (unanswered.empty()) return;
  std::set<Ports> ours;
  for (const TcpSocket& socket : sockets) ours.insert(ports_of(socket.descriptor));
  for (const auto& [socket, request] : unanswered) {
    const auto [own, peers] = ports_of(socket);
    const bool is_peer_ours =
        ours.contains({peers, own}) || ours.contains({peers, 0});  // or our listener has it
    if (!is_peer_ours) found.insert(request);
  }
}

int this_threads_id() noexcept { return static_cast<int>(::syscall(SYS_gettid)); }

}  // namespace

// The process as one of its threads sees it. Listing a folder of /proc costs ten times as much as asking for its
// status, so a folder is listed only if its status leaves a doubt.
class OutsideWorkFinder::Process {
 public:
  // In a forked child the folders are still the parent's. The child's thread has a new id.
  [[nodiscard]] bool serves_this_thread() const noexcept {
    return thread_ == this_threads_id() && descriptor_folder_.is_open() && thread_folder_.is_open();
  }

  // The folder has a link for each thread, besides the usual two.
  [[nodiscard]] bool has_one_thread() const noexcept { return thread_folder_.status().st_nlink == 3; }

  [[nodiscard]] std::vector<int> other_threads() const {
    std::vector<int> others = thread_folder_.list();
    std::erase(others, thread_);
    return others;
  }

  // From Linux 6.2 the folder's size is the number of open descriptors, and before that it is zero. If there are as
  // many as at the last listing, and none of those is closed, they have the same numbers.
  [[nodiscard]] std::vector<TcpSocket> tcp_sockets() {
    std::vector<TcpSocket> sockets;
    const auto count = descriptor_folder_.status().st_size;
    if (count != 0 && count == std::ssize(descriptors_) && find_tcp_sockets(descriptors_, sockets))
      return sockets;
    descriptors_ = descriptor_folder_.list();
    sockets.clear();
    find_tcp_sockets(descriptors_, sockets);
    return sockets;
  }

 private:
  const int thread_ = this_threads_id();
  const NumberedFolder descriptor_folder_{"/proc/self/fd"};
  const NumberedFolder thread_folder_{"/proc/self/task"};
  std::vector<int> descriptors_;
};

// Bytes that leave a socket can wake a thread, and a thread that stops working can leave bytes in a socket. So the
// sockets are looked at both before and after the threads.
std::set<OutsideWork> OutsideWorkFinder::find(Nanos recent) {
  const os::KeepErrno keep_errno;
  if (!process_ || !process_->serves_this_thread()) process_ = std::make_shared<Process>();
  std::set<OutsideWork> found;
  if (!process_->has_one_thread()) {
    find_tcp_transfers(process_->tcp_sockets(), recent, found);
    find_working_threads(process_->other_threads(), found);
  }
  find_tcp_transfers(process_->tcp_sockets(), recent, found);
  return found;
}

}  // namespace horolog::detail
