// The rules for running, with real child processes and no store.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>

#include "crontab/live_runner.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

using namespace horolog::test;
using namespace std::string_literals;

namespace {

// A shell and its child that both ignore SIGTERM. It prints the ids of both.
const char* const stubborn_pair = "trap '' TERM; echo $$; sleep 600 & echo $!; wait";

// timeout(1) moves itself and its command to a group of their own. It prints the id of that command.
const char* const stray_job =
    "@reboot timeout 600 sh -c \"trap '' TERM; echo \\$\\$; exec sleep 600\"; true # name: stray\n";

const char* const until_released = "until [ -e release ]; do sleep 0.05; done";

// AddressSanitizer would otherwise keep 256 MiB of freed memory.
const char* const prompt_reuse = "ASAN_OPTIONS=quarantine_size_mb=1";

std::size_t peak_mebibytes(const LiveRunner& runner) {
  return std::stoul(status_field(runner.pid(), "VmHWM")) / 1024;
}

void wait_for_file(const std::string& path) {
  eventually(path, [&] { return std::filesystem::exists(path); });
}

pid_t warden_of(const LiveRunner& runner, pid_t other_than = 0) {
  const std::string name = has_linux_extras ? "crontab-warden" : status_field(runner.pid(), "Name");
  pid_t warden = 0;
  eventually("a warden", [&] {
    for (const pid_t child : children_of(runner.pid())) {
      if (child != other_than && status_field(child, "Name") == name) warden = child;
    }
    return warden != 0;
  });
  return warden;
}

}  // namespace

TEST_CASE("each start and line and exit is logged and a failure changes nothing") {
  const Folder folder;
  folder.write("crontab",
               "@reboot echo $$; echo oops >&2; sleep 0.1; printf unfinished; exit 3 # name: bad\n"
               "@reboot kill -USR1 $$ # name: hurt\n");
  LiveRunner runner(folder);
  const Json bad = runner.await("finished", "bad");
  CHECK(bad["outcome"] == "failed");
  CHECK(bad["status"] == 3);
  CHECK(bad["seconds"] >= 0.1);
  CHECK(runner.await("finished", "hurt")["signal"] == SIGUSR1);
  CHECK(runner.stop() == 0);

  std::map<std::string, std::string> streams;
  for (const Json& line : runner.events("output", "bad"))
    streams[line["stream"]] += line["text"].get<std::string>() + "|";
  CHECK(streams["stdout"] == runner.await("started", "bad")["pid"].dump() + "|unfinished|");
  CHECK(streams["stderr"] == "oops|");
  CHECK(runner.events("started").size() == 2);
  CHECK(runner.errors().empty());
  // The crontab and the two files of this test's own.
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
}

TEST_CASE("--retries tries a failed run again") {
  const Folder folder;
  folder.write("crontab", "@reboot test -e tried || { touch tried; false; }\n");
  LiveRunner runner(folder, {{"--retries", "1"}});
  CHECK(runner.await("finished", "", 2)["outcome"] == "done");
  CHECK(runner.await("started", "", 2)["attempt"] == 2);
}

TEST_CASE("output stays text and cannot pass for one of the runner's lines") {
  const Folder folder;
  const std::string forged = R"({"time":"2030-01-01T00:00:00.000Z","event":"stopped","level":"info"})";
  const std::string breakout = "\",\"event\":\"stopped\\\r\x1b[1G\0\xC3(\u2028"s;
  folder.write("payload", forged + "\n" + breakout + forged + "\n2030-01-01T00:00:00.000Z info    stopped\n");
  folder.write("crontab", "@reboot cat payload\n");

  LiveRunner runner(folder);
  std::string repaired = contents_of(folder / "payload");
  repaired.replace(repaired.find('\xC3'), 1, "\uFFFD");
  CHECK(runner.output_of("cat") == repaired);
  CHECK(runner.events("stopped").empty());
  CHECK(std::ranges::all_of(runner.log(), [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));

  const LiveRunner as_text(folder, {.json = false});
  eventually("the run's end", [&] { return contains(as_text.log(), "done: status 0"); });
  std::istringstream lines(as_text.log());
  int with_payload = 0;
  for (std::string line; std::getline(lines, line);) {
    CHECK(std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }));
    if (!contains(line, "stopped")) continue;
    CHECK(line.substr(24).starts_with(" stdout  cat-"));
    ++with_payload;
  }
  CHECK(with_payload == 3);
}

TEST_CASE("much output arrives whole and in order before the run's end") {
  const Folder folder;
  folder.write("crontab", "@reboot seq -f '\\%0200.0f' 2000\n");
  std::string expected;
  for (int i = 1; i <= 2000; ++i)
    expected += std::string(200 - std::to_string(i).size(), '0') + std::to_string(i) + "\n";
  CHECK(LiveRunner(folder).output_of("seq") == expected);
}

TEST_CASE("an endless line takes bounded memory") {
  const Folder folder;
  folder.write("crontab", "@reboot touch ready; " + std::string(until_released) +
                              "; head -c 24M /dev/zero | tr '\\0' x; touch printed; yes | tr -d '\\n'\n");
  const auto discard_log = [] { dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO); };
  LiveRunner runner(folder, {.arguments = {"--drain", "0"},
                             .variables = {prompt_reuse},
                             .before_exec = discard_log,
                             .json = false});
  wait_for_file(folder / "ready");
  const std::size_t before = peak_mebibytes(runner);
  folder.write("release", "");
  wait_for_file(folder / "printed");
  CHECK(peak_mebibytes(runner) < before + 16);
  CHECK(runner.stop() == 0);
}

TEST_CASE("a job that prints without end holds up no other job") {
  const Folder folder;
  folder.write("crontab", "@reboot yes\n@every 50ms printf x >> ticks\n");
  const auto discard_log = [] { dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO); };
  LiveRunner runner(folder, {.arguments = {"--drain", "0"}, .before_exec = discard_log});
  eventually("ticks", [&] { return contents_of(folder / "ticks").size() >= 5; });
  CHECK(runner.stop() == 0);
}

TEST_CASE("a log that nobody reads stops no timeout and no shutdown and takes bounded memory") {
  const Folder folder;
  folder.write("crontab",
               "@reboot echo $$ > pid.new; mv pid.new pid; exec yes\n@every 50ms printf x >> ticks\n");
  std::array<int, 2> unread{};
  REQUIRE(pipe2(unread.data(), O_CLOEXEC) == 0);
  LiveRunner runner(folder, {.arguments = {"--timeout", "2s"},
                             .variables = {prompt_reuse},
                             .before_exec = [&] { dup2(unread[1], STDOUT_FILENO); }});
  wait_for_file(folder / "pid");
  const std::size_t before = peak_mebibytes(runner);
  wait_until_dead(std::stoi(contents_of(folder / "pid")));
  const std::size_t ticks = contents_of(folder / "ticks").size();
  eventually("ticks", [&] { return contents_of(folder / "ticks").size() > ticks + 2; });
  CHECK(peak_mebibytes(runner) < before + 16);
  CHECK(runner.stop() == 0);
  for (const int end : unread) close(end);
}

TEST_CASE("jobs go on when the log's reader has gone or there is no log") {
  const Folder folder;
  folder.write("crontab", "@every 50ms echo hello && printf x >> ticks\n");
  std::function<void()> break_log = [] {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) dup2(ends[1], STDOUT_FILENO);
  };
  SUBCASE("a broken pipe") {}
  SUBCASE("closed descriptors") {
    break_log = [] {
      for (const int number : {STDIN_FILENO, STDOUT_FILENO}) close(number);
    };
  }
  LiveRunner runner(folder, {.before_exec = break_log});
  eventually("ticks", [&] { return contents_of(folder / "ticks").size() >= 3; });
  CHECK(runner.stop() == 0);
}

TEST_CASE("a job that is still running is skipped") {
  const Folder folder;
  folder.write("crontab", "@every 50ms " + std::string(until_released) + "\n");
  LiveRunner runner(folder);
  CHECK(runner.await("skipped", "", 3)["reason"] == "still_running");
  CHECK(runner.events("started").size() == 1);
  folder.write("release", "");
  runner.await("started", "", 2);
}

TEST_CASE("a run ends with its process and a child that it leaves behind lives on") {
  const Folder folder;
  folder.write("crontab",
               "@reboot (" + std::string(until_released) + "; echo later; exec sleep 600) & echo $!\n");
  LiveRunner runner(folder);
  CHECK(runner.await("finished")["outcome"] == "done");
  const pid_t child = runner.printed_pid("");
  folder.write("release", "");
  CHECK(runner.await("output", "", 2)["text"] == "later");
  CHECK(is_alive(child));
  CHECK(runner.stop() == 0);
  if (!has_linux_extras) kill(child, SIGKILL);
  wait_until_dead(child);
}

TEST_CASE("a job has its own group and clean signals and none of our descriptors") {
  const Folder folder;
  folder.write("crontab", "@reboot echo $$; exec sleep 600\n");
  bool is_old_kernel = false;
  SUBCASE("with close_range") {}
  SUBCASE("without it") { is_old_kernel = true; }
  const auto soil = [&] {
    if (is_old_kernel) refuse_calls({SYS_close_range}, ENOSYS);
    sigset_t some;
    sigemptyset(&some);
    for (const int number : {SIGUSR1, SIGTERM}) sigaddset(&some, number);
    sigprocmask(SIG_BLOCK, &some, nullptr);
    for (const int number : {SIGHUP, SIGINT, SIGCHLD, SIGALRM}) std::signal(number, SIG_IGN);
    dup2(STDOUT_FILENO, 77);
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = 123;
    setrlimit(RLIMIT_NOFILE, &files);
  };
  LiveRunner runner(folder, {.arguments = {"--drain", "0"}, .before_exec = soil});
  const pid_t job = runner.printed_pid("");
  eventually("the sleep", [&] {
    return status_field(job, "Name") == "sleep" && status_field(job, "State").starts_with('S');
  });
  CHECK(getpgid(job) == job);
  CHECK(std::stoull(status_field(job, "SigBlk"), nullptr, 16) == 0);
  // The C library keeps two signals for itself, 32 and 33, and lets nobody reset them.
  CHECK((std::stoull(status_field(job, "SigIgn"), nullptr, 16) & ~0x1'8000'0000ULL) == 0);
  eventually("three descriptors", [&] {
    return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(job) + "/fd"), {}) ==
           3;
  });
  CHECK(contains(contents_of("/proc/" + std::to_string(job) + "/limits"), "Max open files            123 "));
  CHECK(runner.stop() == 0);
  CHECK(runner.await("finished")["signal"] == SIGTERM);
}

TEST_CASE("a timeout ends the whole group even if it ignores SIGTERM") {
  const Folder folder;
  folder.write("crontab", "@reboot " + std::string(stubborn_pair) + " # name: pair\n" +
                              "@reboot (trap '' TERM; exec sleep 600) & echo $!; wait # name: child\n" +
                              (has_linux_extras ? stray_job : ""));
  LiveRunner runner(folder, {{"--timeout", "2s", "--kill-after", "200ms"}});
  const auto check_ended = [&](const std::string& job, int signal) {
    const Json end = runner.await("finished", job);
    CHECK(end["outcome"] == "timed_out");
    CHECK(end["signal"] == signal);
    CHECK(end["seconds"] >= 2.2);
    for (std::size_t nth = 1; nth <= (job == "pair" ? 2U : 1U); ++nth) {
      if (!has_linux_extras) wait_until_dead(runner.printed_pid(job, nth));  // the run ends with the kill
      CHECK_FALSE(is_alive(runner.printed_pid(job, nth)));
    }
  };
  check_ended("pair", SIGKILL);
  check_ended("child", SIGTERM);
  if (has_linux_extras) check_ended("stray", SIGTERM);
}

TEST_CASE("SIGTERM and SIGINT stop scheduling and wait for runs and exit with 0") {
  for (const int number : {SIGTERM, SIGINT, SIGQUIT}) {
    const Folder folder;
    folder.write("crontab", "@reboot " + std::string(until_released) +
                                "; sleep 0.2 # name: slow\n@every 50ms true # name: tick\n");
    LiveRunner runner(folder, {{"--drain", "10m"}});
    runner.await("started", "tick");
    runner.signal(number);
    runner.await("stopping");
    const std::size_t ticks = runner.events("started", "tick").size();
    runner.signal(SIGTERM);
    folder.write("release", "");
    CHECK(runner.wait() == 0);
    CHECK(runner.await("finished", "slow")["outcome"] == "done");
    CHECK(runner.events("started", "tick").size() == ticks);
  }
}

TEST_CASE("a shutdown ends a job that ignores SIGTERM and lets another clean up") {
  const Folder folder;
  folder.write("crontab", "@reboot " + std::string(stubborn_pair) + " # name: deaf\n" +
                              "@reboot trap 'echo bye; exit' TERM; echo $$; sleep 600 & wait # name: tidy\n");
  const bool is_hurried = [] {
    SUBCASE("after the drain") { return false; }
    SUBCASE("at a second SIGINT") { return true; }
    return false;
  }();
  LiveRunner runner(folder, {{"--drain", is_hurried ? "10m" : "100ms"}});
  const std::array processes{runner.printed_pid("deaf", 1), runner.printed_pid("deaf", 2),
                             runner.printed_pid("tidy"), warden_of(runner)};
  runner.signal(SIGINT);
  runner.await("stopping");
  if (is_hurried) runner.signal(SIGINT);
  CHECK(runner.wait() == 0);
  for (const pid_t process : processes) wait_until_dead(process);
  CHECK(runner.await("finished", "deaf")["outcome"] == "interrupted");
  CHECK(runner.await("output", "tidy", 2)["text"] == "bye");
}

TEST_CASE("a reload during a run pauses nothing and a bad file leaves the old table") {
  const Folder folder;
  const std::string slow = "@every 50ms " + std::string(until_released) + "\n";
  folder.write("crontab", slow + "@every 50ms true # name: old\n");
  LiveRunner runner(folder);
  runner.await("started", "until");

  folder.write("crontab", "@every 50ms true # name: new\n\n" + slow);
  runner.signal(SIGHUP);
  runner.await("finished", "new", 2);
  const std::size_t old_runs = runner.events("started", "old").size();

  folder.write("crontab", "@every 50ms true # name: newer\n61 * * * * true\n");
  runner.signal(SIGUSR2);
  runner.await("not_loaded");
  CHECK(runner.await("file")["line"] == 2);
  std::filesystem::remove(folder / "crontab");
  runner.signal(SIGHUP);
  runner.await("not_loaded", "", 2);
  runner.await("finished", "new", runner.events("finished", "new").size() + 2);
  CHECK(runner.events("started", "newer").empty());
  CHECK(runner.events("started", "old").size() == old_runs);
  CHECK(runner.events("started", "until").size() == 1);

  folder.write("release", "");
  CHECK(runner.await("finished", "until")["outcome"] == "done");
  CHECK(runner.stop() == 0);
}

TEST_CASE("no process of a job outlives a runner that is killed") {
  const Folder folder;
  folder.write("crontab", "@reboot " + std::string(stubborn_pair) + " # name: pair\n" +
                              (has_linux_extras ? stray_job : ""));
  LiveRunner runner(folder);
  std::vector processes{runner.printed_pid("pair", 1), runner.printed_pid("pair", 2)};
  if (has_linux_extras) processes.push_back(runner.printed_pid("stray"));
  pid_t warden = warden_of(runner);
  SUBCASE("with its first warden") {}
  SUBCASE("after it has replaced its warden") {
    kill(warden, SIGKILL);
    warden = warden_of(runner, warden);
    CHECK(std::ranges::all_of(processes, is_alive));
  }
  runner.signal(SIGKILL);
  for (const pid_t process : processes) wait_until_dead(process);
  wait_until_dead(warden);
}

TEST_CASE("the kernel ends the jobs and what they left if runner and warden are killed together") {
  if (!has_linux_extras) skip("POSIX has no tripwire");
  const Folder folder;
  folder.write("crontab", "@reboot " + std::string(stubborn_pair) +
                              " # name: pair\n@reboot sleep 600 & echo $! # name: left\n");
  LiveRunner runner(folder);
  runner.await("finished", "left");
  const std::array processes{runner.printed_pid("pair", 1), runner.printed_pid("pair", 2),
                             runner.printed_pid("left")};
  const pid_t warden = warden_of(runner);
  runner.signal(SIGSTOP);  // so that it starts no other warden
  eventually("the stop", [&] { return status_field(runner.pid(), "State").starts_with('T'); });
  kill(warden, SIGKILL);
  wait_until_dead(warden);
  CHECK(std::ranges::all_of(processes, is_alive));
  runner.signal(SIGKILL);
  for (const pid_t process : processes) wait_until_dead(process);
}

TEST_CASE("as process 1 it reaps orphans and obeys signals") {
  const Folder folder;
  folder.write("crontab", "@reboot echo $PPID; for i in 1 2 3; do setsid sh -c '" +
                              std::string(until_released) + "' & done\n");
  // LeakSanitizer would look for its threads in the /proc of the outer namespace.
  LiveRunner runner(folder, {.variables = {"ASAN_OPTIONS=detect_leaks=0"}, .as_process_one = true});
  CHECK(runner.output_of("echo") == "1\n");
  CHECK(children_of(runner.pid()).size() == 4);  // with the warden
  folder.write("release", "");
  eventually("no zombie", [&] { return children_of(runner.pid()).size() == 1; });
  runner.signal(SIGHUP);
  runner.await("loaded", "", 2);
  CHECK(runner.stop() == 0);
}

TEST_CASE("many runs leave no descriptor and no zombie behind") {
  const Folder folder;
  const std::string busy = "@every 10ms echo a; true &\n@every 10ms exit 1\n";
  folder.write("crontab", "");
  LiveRunner runner(folder);
  runner.await("loaded");
  const auto descriptors = [&] {
    return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(runner.pid()) + "/fd"),
                         {});
  };
  const auto cycle = [&](std::size_t runs, std::size_t loads) {
    folder.write("crontab", busy);
    runner.signal(SIGHUP);
    runner.await("finished", "", runs);
    folder.write("crontab", "");
    runner.signal(SIGHUP);
    runner.await("loaded", "", loads);
    eventually("only the warden", [&] { return children_of(runner.pid()).size() == 1; });
  };
  cycle(2, 3);
  const auto before = descriptors();
  cycle(runner.events("finished").size() + 40, 5);
  eventually("as many descriptors as before", [&] { return descriptors() <= before; });
  CHECK(runner.stop() == 0);
}
