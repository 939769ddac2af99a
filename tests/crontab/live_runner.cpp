#include "crontab/live_runner.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "support/test.hpp"

namespace horolog::test {
namespace {

pid_t fork_into_new_namespace() {
  const long flags = CLONE_NEWPID | (geteuid() == 0 ? 0 : CLONE_NEWUSER) | SIGCHLD;
  return static_cast<pid_t>(syscall(SYS_clone, flags, nullptr, nullptr, nullptr, nullptr));
}

[[noreturn]] void become_runner(const Folder& folder, const std::string& log, const Setup& setup) {
  std::vector<std::string> words{"horolog", "run", "crontab"};
  words.insert(words.end(), setup.arguments.begin(), setup.arguments.end());
  if (setup.json) words.emplace_back("--json");
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  unsetenv("HOROLOG_STORE");
  for (const std::string& variable : setup.variables) putenv(const_cast<char*>(variable.c_str()));

  // Opened first, since the test may turn into a user who cannot reach the build's folder.
  const int program = open(HOROLOG_COMMAND, O_RDONLY | O_CLOEXEC);
  dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
  dup2(open((log + ".err").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
  if (chdir(folder.path().c_str()) != 0) _exit(126);
  if (setup.before_exec) setup.before_exec();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fexecve(program, arguments.data(), environ);
  _exit(126);
}

}  // namespace

void eventually(const std::string& what, const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) FAIL("waited in vain for ", what);
    std::this_thread::sleep_for(10ms);
  }
}

std::string status_field(pid_t process, const std::string& name) {
  std::istringstream status(contents_of("/proc/" + std::to_string(process) + "/status"));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
  }
  return "";
}

bool is_alive(pid_t process) {
  const std::string state = status_field(process, "State");
  return !state.empty() && !state.starts_with('Z') && !state.starts_with('X');
}

void wait_until_dead(pid_t process) {
  eventually("the end of process " + std::to_string(process), [&] { return !is_alive(process); });
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t other = std::atoi(entry.path().filename().c_str());
    if (other > 0 && status_field(other, "PPid") == std::to_string(process)) children.push_back(other);
  }
  return children;
}

LiveRunner::LiveRunner(const Folder& folder, const Setup& setup) {
  static int count = 0;
  log_path_ = folder / ("log-" + std::to_string(++count));
  pid_ = setup.as_process_one ? fork_into_new_namespace() : fork();
  if (pid_ == 0) become_runner(folder, log_path_, setup);
  if (pid_ < 0 && setup.as_process_one) {
    std::filesystem::remove_all(folder.path());
    skip("a PID namespace is not allowed here");
  }
  REQUIRE(pid_ > 0);
}

LiveRunner::~LiveRunner() {
  if (has_failed()) MESSAGE("the log: ", log().substr(0, 8000), errors());
  CHECK_MESSAGE(!contains(errors(), "Sanitizer"), errors());
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void LiveRunner::signal(int number) const {
  REQUIRE(pid_ > 0);
  REQUIRE(kill(pid_, number) == 0);
}

int LiveRunner::wait() {
  int status = 0;
  eventually("the runner's exit", [&] { return waitpid(pid_, &status, WNOHANG) == pid_; });
  pid_ = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int LiveRunner::stop() {
  signal(SIGTERM);
  return wait();
}

std::vector<Json> LiveRunner::events(const std::string& kind, const std::string& job) {
  const std::string text = log();
  for (std::size_t end = 0; (end = text.find('\n', parsed_size_)) != std::string::npos;
       parsed_size_ = end + 1) {
    events_.push_back(Json::parse(text.substr(parsed_size_, end - parsed_size_)));
  }
  std::vector<Json> found;
  for (const Json& event : events_) {
    if (event.at("event") == kind && event.value("job", "").starts_with(job)) found.push_back(event);
  }
  return found;
}

Json LiveRunner::await(const std::string& kind, const std::string& job, std::size_t nth) {
  eventually(kind + " " + job, [&] { return events(kind, job).size() >= nth; });
  return events(kind, job)[nth - 1];
}

std::string LiveRunner::output_of(const std::string& job) {
  const Json end = await("finished", job);
  std::string text;
  for (const Json& event : events_) {
    if (event == end) break;
    if (event.at("event") == "output" && event.at("job") == end.at("job"))
      text += event.at("text").get<std::string>() + "\n";
  }
  return text;
}

pid_t LiveRunner::printed_pid(const std::string& job, std::size_t nth) {
  return std::stoi(await("output", job, nth).at("text").get<std::string>());
}

}  // namespace horolog::test
