#include "cli/run.hpp"

#include <fcntl.h>
#include <pty.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "support/test.hpp"

namespace horolog::test {
namespace {

struct Ends {
  int reader;
  int writer;
};

Ends open_output(Output output) {
  std::array<int, 2> ends{-1, -1};
  switch (output) {
    case Output::pipe: REQUIRE(pipe(ends.data()) == 0); break;
    case Output::terminal:
      if (openpty(&ends[0], &ends[1], nullptr, nullptr, nullptr) != 0) skip("no pseudo-terminal");
      break;
    case Output::full_disk: ends = {open("/dev/null", O_RDONLY), open("/dev/full", O_WRONLY)}; break;
  }
  return {ends[0], ends[1]};
}

std::string read_and_close(int fd) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(fd, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(fd);
  return text;
}

}  // namespace

Outcome run_horolog(std::vector<std::string> arguments, Output output) {
  arguments.insert(arguments.begin(), HOROLOG_COMMAND);
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  const Ends out = open_output(output);
  const int err = memfd_create("stderr", 0);  // a second pipe could fill while the first is being read
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.writer, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  pid_t child = 0;
  const int spawn_error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(out.writer);
  REQUIRE(spawn_error == 0);

  std::string printed = read_and_close(out.reader);
  if (output == Output::terminal) std::erase(printed, '\r');
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  lseek(err, 0, SEEK_SET);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), printed, read_and_close(err)};
}

void check_refused(const Outcome& outcome, const std::string& cause) {
  INFO("standard error: ", outcome.err);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK(outcome.err.starts_with("horolog: "));
  CHECK(outcome.err.find('\n') == outcome.err.size() - 1);
  CHECK_MESSAGE(outcome.err.find(cause) != std::string::npos, "expected: ", cause);
}

}  // namespace horolog::test
