#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "servers.hpp"

namespace horolog::test {
namespace {

void check_call(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::system_category(), what);
}

struct Account {
  uid_t user;
  gid_t group;
};

Account nobody() {
  const passwd* const entry = ::getpwnam("nobody");
  check_call(entry != nullptr, "there is no user nobody");
  return {entry->pw_uid, entry->pw_gid};
}

}  // namespace

// The janitor waits for the end of its input. A server may still be writing as it dies, so it tries for a
// while.
TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "horolog-XXXXXX";
  check_call(::mkdtemp(name.data()) != nullptr, "mkdtemp");
  path_ = name;
  if (::geteuid() == 0) check_call(::chown(name.c_str(), nobody().user, nobody().group) == 0, "chown");

  std::array<int, 2> ends{};
  check_call(::pipe2(ends.data(), O_CLOEXEC) == 0, "pipe2");
  janitor_ = ::fork();
  if (janitor_ == 0) {
    ::setsid();
    ::dup2(ends[0], STDIN_FILENO);
    ::execl(
        "/bin/sh", "sh", "-c",
        R"(exec >/dev/null 2>&1; read -r _ || sleep 2; for _ in 1 2 3 4 5; do rm -rf "$0" && break; sleep 1; done)",
        name.c_str(), nullptr);
    ::_exit(127);
  }
  ::close(ends[0]);
  lifeline_ = ends[1];
  check_call(janitor_ > 0, "fork");
}

TemporaryFolder::~TemporaryFolder() {
  if (::write(lifeline_, "\n", 1) == 1) ::waitpid(janitor_, nullptr, 0);
  ::close(lifeline_);
}

Process::Process(const std::vector<std::string>& command, const Options& options)
    : last_signal_(options.last_signal) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const bool changes_user = options.as_nobody && ::geteuid() == 0;
  const Account account = changes_user ? nobody() : Account();
  const pid_t parent = ::getpid();

  pid_ = ::fork();
  check_call(pid_ >= 0, "fork");
  if (pid_ != 0) return;
  if (!options.log.empty()) {
    const int log = ::open(options.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
  }
  if (changes_user && (::chdir("/") != 0 || ::setgroups(0, nullptr) != 0 || ::setgid(account.group) != 0 ||
                       ::setuid(account.user) != 0)) {
    ::_exit(126);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::prctl(PR_SET_PDEATHSIG, last_signal_);  // after the change of user, which clears it
  if (::getppid() == parent) ::execv(arguments[0], arguments.data());
  ::_exit(127);
}

Process::~Process() {
  signal(last_signal_);
  signal(SIGCONT);
  wait();
}

void Process::signal(int number) const noexcept {
  if (status_ == -1) ::kill(pid_, number);
}

bool Process::has_ended() noexcept { return status_ != -1 || ::waitpid(pid_, &status_, WNOHANG) == pid_; }

int Process::wait() noexcept {
  while (status_ == -1 && ::waitpid(pid_, &status_, 0) < 0 && errno == EINTR) {
  }
  return status_;
}

}  // namespace horolog::test
