#include "crontab/serve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include <horolog/loop.hpp>

#include "crontab/log_writer.hpp"
#include "crontab/posix/children.hpp"
#include "crontab/posix/loop_watch.hpp"
#include "crontab/posix/signal_thread.hpp"

extern char** environ;

namespace horolog::crontab {
namespace {

constexpr std::chrono::seconds log_patience{1};
constexpr int exit_crashed = 2;

// Or the first pipes would get their numbers, and with them the log.
void open_missing_standard_descriptors() {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) checked(::open("/dev/null", O_RDWR), "/dev/null");
  }
}

Environment own_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

void on_signal(int number, Runner& runner, Children& children) {
  switch (number) {
    case SIGCHLD: return children.reap();
    case SIGHUP:
    case SIGUSR2: return runner.reload();
    // A second Ctrl-C means impatience. A second SIGTERM does not: wrappers often send one to the group too.
    case SIGINT:
      return runner.phase() == Runner::Phase::running ? runner.shut_down("got SIGINT") : runner.end_runs();
    case SIGQUIT: return runner.shut_down("got SIGQUIT");
    default: return runner.shut_down("got SIGTERM");
  }
}

// For when a destructor might wait for ever. The jobs' processes end with this one.
[[noreturn]] void abandon(LogWriter& log, int status) {
  static_cast<void>(log.flush(log_patience));
  std::_Exit(status);
}

}  // namespace

void serve(const RunnerOptions& options, LogFormat format, Table table) {
  open_missing_standard_descriptors();
  std::signal(SIGPIPE, SIG_IGN);  // the jobs go on when the log's reader has gone
  const BlockedSignals signals{SIGCHLD, SIGHUP, SIGUSR2, SIGINT, SIGQUIT, SIGTERM};
  Children children;  // it forks, which is cheapest and safest while there is one thread

  Loop loop;
  LoopWatch watch(loop);
  LogWriter log(
      format, [](std::string_view text) { write_all(STDOUT_FILENO, text); }, [&] { loop.post([] {}); });
  Runner runner(loop, children, log, options, own_environment());
  const SignalThread signal_thread(
      signals, [&](int number) { loop.post([&, number] { on_signal(number, runner, children); }); });
  try {
    children.reap();  // a shell that started us with exec may have left some
    runner.start(std::move(table));
    while (!runner.has_stopped()) {
      children.pipes().wait(watch.descriptor(), watch.timeout_ms(), [&] { return log.has_room(); });
      watch.serve();
      children.notice_empty_groups();
    }
  } catch (const std::exception& error) {
    log.write(Event{Level::error, "stopped", "", std::string("stopped: ") + error.what()});
    abandon(log, exit_crashed);
  }
  if (runner.phase() == Runner::Phase::gave_up) abandon(log, 0);
  if (!log.flush(log_patience)) std::_Exit(runner.failure().empty() ? 0 : exit_crashed);
  if (!runner.failure().empty()) throw std::runtime_error(runner.failure());
}

}  // namespace horolog::crontab
