#include "crontab/posix/spawn.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>
#include <vector>

#include "crontab/posix/identity.hpp"
#include "crontab/posix/platform.hpp"

extern char** environ;

namespace horolog::crontab {
namespace {

// The whole input is in the pipe before the child starts. A line of a crontab is shorter than a pipe.
Descriptor pipe_that_holds(std::string_view input) {
  Pipe pipe = Pipe::open();
  if (input.empty()) return std::move(pipe.reader);
  pipe.writer.make_nonblocking();
  if (::write(pipe.writer.get(), input.data(), input.size()) != static_cast<ssize_t>(input.size())) {
    throw std::system_error(EMSGSIZE, std::generic_category(), "its input does not fit in a pipe");
  }
  return std::move(pipe.reader);
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// strerror may take a lock, so the child knows the usual causes itself.
std::string_view cause_of(int error) noexcept {
  switch (error) {
    case ENOENT: return ": there is no such file";
    case EACCES:
    case EPERM: return ": permission is denied";
    case E2BIG: return ": the environment is too large";
    case EAGAIN: return ": the user has too many processes";
    case ENOMEM: return ": there is not enough memory";
    default: return "";
  }
}

[[noreturn]] void fail_in_child(std::string_view what, std::string_view name) noexcept {
  constexpr int not_run = 127;  // as a shell has it
  for (const std::string_view part : {what, name, cause_of(errno), std::string_view("\n")})
    write_all(STDERR_FILENO, part);
  ::_exit(not_run);
}

// An exec keeps the mask, and keeps ignoring what was ignored.
void restore_signals() noexcept {
  struct sigaction standard{};
  standard.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) ::sigaction(number, &standard, nullptr);
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

pid_t fork_with_signals_blocked() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = ::fork();
  if (child != 0) ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return checked(child, "fork");
}

Spawned spawn(const Launch& launch, rlimit open_files, const std::function<void()>& in_new_group) {
  // All that allocates comes before the fork.
  const std::vector<std::string> words{launch.shell, "-c", launch.command};
  const std::vector<char*> arguments = pointers_to(words);
  std::vector<char*> variables = pointers_to(launch.environment);
  const auto identity = launch.account != nullptr ? std::optional<Identity>(*launch.account) : std::nullopt;
  const Descriptor in = pipe_that_holds(launch.input);
  Pipe out = Pipe::open();
  Pipe err = Pipe::open();
  out.reader.make_nonblocking();
  err.reader.make_nonblocking();

  if (const pid_t child = fork_with_signals_blocked(); child != 0)
    return {child, std::move(out.reader), std::move(err.reader)};

  ::setsid();  // a group alone would leave the job our terminal, and with it the means to type there
  in_new_group();
  // The runner may have been frozen since it last looked.
  if (launch.deadline && std::chrono::steady_clock::now() >= *launch.deadline) ::kill(::getpid(), SIGKILL);
  ::dup2(in.get(), STDIN_FILENO);
  ::dup2(out.writer.get(), STDOUT_FILENO);
  ::dup2(err.writer.get(), STDERR_FILENO);
  close_descriptors_from(STDERR_FILENO + 1);
  ::setrlimit(RLIMIT_NOFILE, &open_files);
  if (identity) {
    for (const int pipe : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) identity->give(pipe);
    if (!identity->assume()) fail_in_child("horolog: cannot become the user ", launch.account->name);
  }
  restore_signals();
  environ = variables.data();  // so that a shell without a folder is found by the job's own PATH
  ::execvp(arguments[0], arguments.data());
  fail_in_child("horolog: cannot run the shell ", launch.shell);
}

}  // namespace horolog::crontab
