// A real `horolog run`, whose log a test can follow. It works in the test's folder, and ends with the test.
#pragma once

#include <sys/types.h>
#include <nlohmann/json.hpp>

#include <functional>
#include <string>
#include <vector>

#include "crontab/folder.hpp"

namespace horolog::test {

using Json = nlohmann::json;

// Whether the runner is built with what Linux has beyond POSIX.
#ifdef HOROLOG_PLAIN_POSIX
inline constexpr bool has_linux_extras = false;
#else
inline constexpr bool has_linux_extras = true;
#endif

// Polls until the condition holds, and fails the test if that takes far too long.
void eventually(const std::string& what, const std::function<bool()>& condition);

// False for a zombie too.
[[nodiscard]] bool is_alive(pid_t process);
void wait_until_dead(pid_t process);

// A line of /proc/PID/status, without its name; empty if there is none.
[[nodiscard]] std::string status_field(pid_t process, const std::string& name);

[[nodiscard]] std::vector<pid_t> children_of(pid_t process);

struct Setup {
  std::vector<std::string> arguments{};
  std::vector<std::string> variables{};  // NAME=value, on top of the test's own
  std::function<void()> before_exec{};
  bool as_process_one = false;  // the test is skipped where that is not allowed
  bool json = true;
};

class LiveRunner {
 public:
  // Runs the folder's file "crontab".
  explicit LiveRunner(const Folder& folder, const Setup& setup = {});
  LiveRunner(const LiveRunner&) = delete;
  LiveRunner& operator=(const LiveRunner&) = delete;
  ~LiveRunner();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  void signal(int number) const;

  // Both return the exit status, or 128 and the signal.
  int wait();
  int stop();

  [[nodiscard]] std::string log() const { return contents_of(log_path_); }
  [[nodiscard]] std::string errors() const { return contents_of(log_path_ + ".err"); }

  // Those of that kind so far, for the jobs whose names begin so. Every line must be a JSON object.
  [[nodiscard]] std::vector<Json> events(const std::string& kind, const std::string& job = "");

  // Waits for the nth of them, counting from 1.
  Json await(const std::string& kind, const std::string& job = "", std::size_t nth = 1);

  // Waits for the end of a job's first run, and returns what it printed, with a line feed after each line.
  std::string output_of(const std::string& job);

  // Waits for the nth line of a job's output, which is the id of a process.
  pid_t printed_pid(const std::string& job, std::size_t nth = 1);

 private:
  std::string log_path_;
  pid_t pid_ = 0;
  std::size_t parsed_size_ = 0;
  std::vector<Json> events_;
};

}  // namespace horolog::test
