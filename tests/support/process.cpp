#include "support/process.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <thread>
#include <utility>

#include "os/linux/sanitizer.hpp"
#include "support/test.hpp"

extern "C" [[gnu::weak]] void __asan_init();

namespace horolog::test {
namespace {

pid_t flush_and_fork() {
  std::cout.flush();
  const pid_t pid = ::fork();
  REQUIRE(pid >= 0);
  if (pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    forget_failures();
  }
  return pid;
}

std::string members_of(const sigset_t& set) {
  std::string text;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if (sigismember(&set, number) == 1) text += ' ' + std::to_string(number);
  }
  return text;
}

}  // namespace

Child::Child() : pid_(flush_and_fork()) {}

Child::Child(const std::function<void()>& body) : Child() {
  if (is_this_process()) exit(body);
}

Child::~Child() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Child::exit(const std::function<void()>& body) {
  try {
    body();
  } catch (const std::exception& error) {
    FAIL_CHECK("the child threw: " << std::string(error.what()));
  } catch (...) {
    FAIL_CHECK("the child gave up");
  }
  std::cout.flush();
  ::_exit(has_failed() ? 1 : 0);
}

int Child::wait() {
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  int status = 0;
  while (::waitpid(pid_, &status, WNOHANG) != pid_) {
    if (std::chrono::steady_clock::now() > give_up) FAIL("the child hangs");
    std::this_thread::sleep_for(500us);
  }
  pid_ = -1;
  return status;
}

bool Child::passed() {
  const int status = wait();
  if (WIFSIGNALED(status)) MESSAGE("the child was ended by signal " << WTERMSIG(status));
  return status == 0;
}

bool aborts(const std::function<void()>& body) {
  Child child([&] {
    std::signal(SIGABRT, SIG_DFL);  // doctest would report it as a failure
    std::set_terminate(std::abort);
    body();
  });
  const int status = child.wait();
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

void use_up_descriptors() {
  const rlimit low{.rlim_cur = 64, .rlim_max = 64};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &low) == 0);
  while (::dup(STDERR_FILENO) >= 0) {
  }
}

bool under_thread_sanitizer() noexcept { return os::under_thread_sanitizer(); }

bool under_address_sanitizer() noexcept { return &__asan_init != nullptr; }

bool under_emulator() noexcept { return ::prctl(PR_GET_SECCOMP) < 0; }

void need_threads_after_fork() {
  if (under_thread_sanitizer()) skip("ThreadSanitizer allows no new thread after a threaded process forks");
  if (under_emulator()) skip("qemu-user aborts at a new thread after a threaded process forks");
}

void refuse_calls(std::initializer_list<long> numbers, int error) {
  REQUIRE(::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
  for (const long number : numbers) {
    std::array<sock_filter, 4> steps{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(number), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog filter{.len = steps.size(), .filter = steps.data()};
    REQUIRE(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  }
}

void age_children() {
  constexpr long long year = 365LL * 24 * 60 * 60;
  if (under_emulator() || ::unshare(CLONE_NEWTIME) != 0) skip("time namespaces are not allowed here");
  std::ofstream offsets("/proc/self/timens_offsets");
  offsets << "monotonic " << 100 * year << " 0\nboottime " << 110 * year << " 0" << std::flush;
  if (!offsets) skip("the offsets of a time namespace cannot be set here");
}

std::set<int> open_descriptors() {
  std::set<int> numbers;
  DIR* const directory = ::opendir("/proc/self/fd");
  if (directory == nullptr) throw std::system_error(errno, std::generic_category(), "/proc/self/fd");
  while (const dirent* const entry = ::readdir(directory)) {
    if (entry->d_name[0] != '.') numbers.insert(std::stoi(entry->d_name));
  }
  numbers.erase(::dirfd(directory));
  ::closedir(directory);
  return numbers;
}

std::string signal_dispositions() {
  std::string text;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    struct sigaction action{};
    if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_DFL) continue;
    text += ' ' + std::to_string(number) + '=' +
            std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + '/' +
            std::to_string(action.sa_flags & (SA_RESTART | SA_SIGINFO | SA_NODEFER));
  }
  return text;
}

std::string process_state() {
  std::string text = "descriptors";
  for (const int number : open_descriptors()) text += ' ' + std::to_string(number);
  text += "; dispositions" + signal_dispositions();

  sigset_t set;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &set);
  text += "; blocked" + members_of(set);
  ::sigpending(&set);
  text += "; pending" + members_of(set);
  text += "; slack " + std::to_string(::prctl(PR_GET_TIMERSLACK)) + "; timers";

  for (const auto which : {ITIMER_REAL, ITIMER_PROF}) {
    itimerval setting{};
    ::getitimer(which, &setting);
    if (timerisset(&setting.it_value)) text += " itimer";
  }
  std::ifstream posix_timers("/proc/self/timers");
  for (std::string line; std::getline(posix_timers, line);) text += ' ' + line;
  return text;
}

bool readable(int descriptor, int within_milliseconds) {
  pollfd member{.fd = descriptor, .events = POLLIN, .revents = 0};
  return ::poll(&member, 1, within_milliseconds) == 1 && member.revents == POLLIN;
}

}  // namespace horolog::test
