// How late the jobs of `horolog run` start, and whether an idle runner wakes.
// A job's lateness is from its due second until `date`, started by its shell, has read the clock.
// If HOROLOG_BENCH_STORE is set, that store gets a row too. Its jobs are left in it.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "measure.hpp"
#include "table.hpp"

namespace {

using namespace std::chrono;
namespace fs = std::filesystem;

constexpr int waiting_jobs = 1000;
constexpr int rounds = 15;

// A program that ends with this object.
class Program {
 public:
  explicit Program(std::vector<std::string> words) {
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const int error = posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error("cannot start " + words[0]);
  }

  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  ~Program() {
    if (pid_ != 0) kill(pid_, SIGTERM);
    wait();
  }

  // True if it succeeded.
  bool wait() {
    int status = 0;
    if (pid_ != 0) waitpid(pid_, &status, 0);
    pid_ = 0;
    return status == 0;
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_ = 0;
};

// The waiting jobs are spread over an hour that is half a day away.
Program start_runner(const std::string& lines, const std::string& store = "") {
  std::ofstream file("crontab");
  const auto hour = (floor<hours>(system_clock::now()).time_since_epoch().count() + 12) % 24;
  file << "CRON_TZ=UTC\n" << lines;
  for (int i = 0; i < waiting_jobs; ++i) file << i % 60 << ' ' << hour << " * * * echo " << i << '\n';
  file.close();
  fs::remove("times");
  std::vector<std::string> words{HOROLOG_COMMAND, "run", "crontab", "--percent", "literal", "--drain", "0"};
  if (!store.empty()) words.insert(words.end(), {"--store", store});
  return Program(words);
}

const char* const note_time = "date +%N >> times";

// In milliseconds past the second. A start that is a whole second late would show as one that is missing.
std::vector<double> noted_times() {
  std::vector<double> times;
  std::ifstream file("times");
  for (double nanos = 0; file >> nanos;) times.push_back(nanos / 1e6);
  return times;
}

void sleep_until_fraction(milliseconds fraction) {
  std::this_thread::sleep_until(ceil<seconds>(system_clock::now() - fraction) + fraction);
}

void wait_for_first_run() {
  const auto limit = steady_clock::now() + 1min;
  while (noted_times().empty()) {
    if (steady_clock::now() > limit) throw std::runtime_error("the runner has started no job");
    std::this_thread::sleep_for(10ms);
  }
}

void print_lateness(const std::string& title, int at_once) {
  const std::vector<double> times = noted_times();
  if (static_cast<int>(times.size()) != rounds * at_once)
    throw std::runtime_error(title + ": a run is missing");
  bench::print_figures(title, {bench::median(times), bench::percentile(times, 1)});
}

void measure_floor(const std::string& title, int at_once) {
  fs::remove("times");
  for (int round = 0; round < rounds; ++round) {
    sleep_until_fraction(0ms);
    std::deque<Program> shells;
    for (int i = 0; i < at_once; ++i)
      shells.emplace_back(std::vector<std::string>{"/bin/sh", "-c", note_time});
    for (Program& shell : shells) shell.wait();
  }
  print_lateness(title, at_once);
}

void measure_starts(const std::string& title, int at_once, const std::string& store = "",
                    std::string lines = "") {
  for (int i = 0; i < at_once; ++i)
    lines += "* * * * * * * " + std::string(note_time) + " # name: bench-" + std::to_string(i) + "\n";
  const Program runner = start_runner(lines, store);
  wait_for_first_run();
  std::this_thread::sleep_for(1s);
  sleep_until_fraction(500ms);
  fs::remove("times");
  std::this_thread::sleep_for(seconds(rounds));
  print_lateness(title, at_once);
}

// Of all its threads.
long context_switches(const std::string& process) {
  long total = 0;
  for (const auto& thread : fs::directory_iterator("/proc/" + process + "/task")) {
    std::ifstream status(thread.path() / "status");
    long count = 0;
    for (std::string word; status >> word;)
      total += word.ends_with("ctxt_switches:") && status >> count ? count : 0;
  }
  return total;
}

long context_switches_with_children(pid_t runner) {
  long total = context_switches(std::to_string(runner));
  for (const auto& process : fs::directory_iterator("/proc")) {
    std::ifstream stat(process.path() / "stat");
    std::string id;
    std::string skipped;
    pid_t parent = 0;
    if (stat >> id >> skipped >> skipped >> parent && parent == runner) total += context_switches(id);
  }
  return total;
}

void measure_idle() {
  const Program runner = start_runner("*/10 * * * * * * " + std::string(note_time) + "\n");
  wait_for_first_run();
  sleep_until_fraction(100ms);
  const long before = context_switches_with_children(runner.pid());
  std::this_thread::sleep_for(9800ms);
  const long between = context_switches_with_children(runner.pid());
  std::this_thread::sleep_for(200ms);
  bench::print_headings("Wake-ups of the runner and its warden, no store", {"count"});
  std::printf("  %-50s %13ld\n", "in the 9.8 s between two runs (target: 0)", between - before);
  std::printf("  %-50s %13ld\n", "for one run", context_switches_with_children(runner.pid()) - between);
}

}  // namespace

int main() {
  std::string folder = fs::temp_directory_path() / "horolog-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr || chdir(folder.c_str()) != 0) return 1;
  unsetenv("HOROLOG_STORE");
  int status = 0;
  try {
    bench::print_headings("Lateness in ms, 1,000 jobs waiting (target: 10)", {"median", "worst"});
    measure_floor("floor: sleep, then posix_spawn", 1);
    measure_starts("one job", 1);
    measure_starts("one job, beside one that prints without end", 1, "", "@reboot yes\n");
    if (Program({HOROLOG_COMMAND, "help", "jobs"}).wait()) {  // it was built with a store
      measure_starts("one job, on SQLite", 1, "jobs.db");
      if (const char* const store = std::getenv("HOROLOG_BENCH_STORE"))
        measure_starts("one job, on the given store", 1, store);
    }
    measure_floor("floor: ten at once", 10);
    measure_starts("ten jobs at once", 10);
    measure_idle();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-crontab: %s\n", error.what());
    status = 1;
  }
  fs::remove_all(folder);
  return status;
}
