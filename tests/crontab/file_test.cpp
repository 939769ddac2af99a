// What each line of a crontab means, as a real command sees it.

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>

#include "crontab/live_runner.hpp"
#include "support/test.hpp"

using namespace horolog::test;

namespace {

struct KnownUser {
  uid_t user;
  gid_t group;
  std::string home;
};

// One of those that every Debian system has.
KnownUser need_root_and(const char* name) {
  if (geteuid() != 0) skip("only root can become another user");
  const passwd* const entry = getpwnam(name);
  if (entry == nullptr) skip("a standard user is missing");
  return {entry->pw_uid, entry->pw_gid, entry->pw_dir};
}

void become(const KnownUser& known, const std::vector<gid_t>& groups = {}) {
  if (setgroups(groups.size(), groups.data()) != 0 || setgid(known.group) != 0 || setuid(known.user) != 0)
    _exit(125);
}

}  // namespace

TEST_CASE("a setting holds for the lines below it with its value as written") {
  const Folder folder;
  folder.write("crontab", R"sh(
@reboot echo "[$A] [${X-unset}]" # name: above
A = " one "
B='$A ~ #'
C=$A ~ # too
X=
@reboot echo "[$A] [$B] [$C] [${X-unset}]" # name: below
A=two
)sh");
  LiveRunner runner(folder);
  CHECK(runner.output_of("above") == "[] [unset]\n");
  CHECK(runner.output_of("below") == "[ one ] [$A ~ #] [$A ~ # too] []\n");
  CHECK(runner.stop() == 0);
}

TEST_CASE("a job inherits the environment and the folder and SHELL picks its shell") {
  const Folder folder;
  folder.write("crontab", R"sh(
@reboot echo "$FROM_OUTSIDE $(pwd -P) $0 $HOROLOG_JOB" # name: plain
SHELL=bash
@reboot echo "${BASH_VERSION:+bash}" # name: bash
SHELL=/no/such/shell
@reboot true # name: missing
)sh");
  LiveRunner runner(folder, {.variables = {"FROM_OUTSIDE=yes", "SHELL=/bin/false"}});
  CHECK(runner.output_of("plain") == "yes " + folder.path().string() + " /bin/sh plain\n");
  CHECK(runner.output_of("bash") == "bash\n");
  CHECK(runner.output_of("missing") ==
        "horolog: cannot run the shell /no/such/shell: there is no such file\n");
  CHECK(runner.await("finished", "missing")["status"] == 127);
  CHECK(runner.stop() == 0);
}

TEST_CASE("a percent sign reaches the command or becomes its input") {
  const Folder folder;
  folder.write("crontab", "@reboot cat; echo 1\\% 2%3\\%%4\n");
  CHECK(LiveRunner(folder, {{"--percent", "literal"}}).output_of("") == "1% 2%3%%4\n");
  CHECK(LiveRunner(folder, {{"--percent", "stdin"}}).output_of("") == "3%\n4\n1% 2\n");
  LiveRunner undecided(folder);
  CHECK(undecided.wait() == 2);
  CHECK(contains(undecided.errors(), "--percent literal or --percent stdin"));
}

TEST_CASE("CRON_TZ sets the zone of the times below it") {
  const Folder folder;
  // This hour and the next in UTC, which are never those of Tokyo.
  const auto hour = std::time(nullptr) / 3600;
  const auto hours = [&](int offset) {
    return std::to_string((hour + offset) % 24) + "," + std::to_string((hour + offset + 1) % 24);
  };
  folder.write("crontab", "* * " + hours(0) + " * * * * true # name: local\nCRON_TZ=Asia/Tokyo\n" + "* * " +
                              hours(0) + " * * * * true # name: wrong\n" + "* * " + hours(9) +
                              " * * * * true # name: tokyo\n");
  LiveRunner runner(folder, {.variables = {"TZ=UTC"}});
  runner.await("finished", "local");
  runner.await("finished", "tokyo");
  CHECK(runner.stop() == 0);
  CHECK(runner.events("started", "wrong").empty());
}

TEST_CASE("@reboot runs once in each process") {
  const Folder folder;
  folder.write("crontab", "@reboot true\n");
  for (int process = 0; process < 2; ++process) {
    LiveRunner runner(folder);
    runner.await("finished");
    runner.signal(SIGHUP);
    runner.await("loaded", "", 2);
    CHECK(runner.stop() == 0);
    CHECK(runner.events("started").size() == 1);
  }
}

TEST_CASE("a file from Windows runs as a clean one and MAILTO draws a warning") {
  const Folder folder;
  folder.write("crontab",
               "\xEF\xBB\xBFMAILTO=root\r\nA=b\r\n@reboot echo \"[$A]\" one\r\n@reboot printf '[\\%s]' last");
  LiveRunner runner(folder);
  CHECK(runner.output_of("echo") == "[b] one\n");
  CHECK(runner.output_of("printf") == "[last]\n");
  CHECK(contains(runner.await("file")["message"].get<std::string>(), "crontab:1: MAILTO is not used"));
}

TEST_CASE("seven time fields begin with the second and six are refused") {
  const Folder folder;
  folder.write("crontab", "* * * * * * * echo $HOROLOG_DUE\n");
  LiveRunner runner(folder);
  const std::string due = runner.output_of("echo");
  const Json started = runner.await("started");
  CHECK(due == started["due"].get<std::string>() + "\n");
  CHECK(started["time"].get<std::string>().substr(0, 19) >= due.substr(0, 19));  // never early

  folder.write("crontab", "* * * * * * true\n");
  LiveRunner refused(folder);
  CHECK(refused.wait() == 2);
  CHECK(contains(refused.errors(), "crontab:1: error: six time fields"));
}

TEST_CASE("with --system a job has its user's ids and groups and no more") {
  const KnownUser daemon = need_root_and("daemon");
  const Folder folder;
  folder.write("crontab", R"sh(
@reboot daemon echo $(id -u) $(id -ru) $(id -g) $HOME $USER $LOGNAME > /dev/stdout # name: ids
@reboot daemon test "$(id -G)" = "$(id -G daemon)" && grep CapEff /proc/self/status # name: rights
@reboot root id -u # name: root
)sh");
  const auto join_another_group = [] {
    const gid_t group = 54321;
    if (setgroups(1, &group) != 0) _exit(125);
  };
  LiveRunner runner(folder, {.arguments = {"--system"}, .before_exec = join_another_group});
  const std::string id = std::to_string(daemon.user);
  CHECK(runner.output_of("ids") ==
        id + " " + id + " " + std::to_string(daemon.group) + " " + daemon.home + " daemon daemon\n");
  CHECK(runner.output_of("rights") == "CapEff:\t0000000000000000\n");
  CHECK(runner.output_of("root") == "0\n");

  folder.write("crontab", "@every 50ms nobody id -un # name: later\n");
  runner.signal(SIGHUP);
  CHECK(runner.output_of("later") == "nobody\n");
  CHECK(runner.stop() == 0);
}

TEST_CASE("a runner that cannot become a user refuses to start") {
  const KnownUser nobody = need_root_and("nobody");
  const Folder folder;
  const auto check_refused_with = [&](const std::vector<gid_t>& groups, const std::string& cause) {
    LiveRunner runner(folder, {.arguments = {"--system"}, .before_exec = [&] { become(nobody, groups); }});
    CHECK(runner.wait() == 2);
    CHECK(contains(runner.errors(), cause));
    CHECK(runner.log().empty());
  };
  folder.write("crontab", "@reboot nobody id -un\n@daily root true\n");
  check_refused_with({}, "crontab:2: error: this process cannot become the user \"root\"");

  folder.write("crontab", "@reboot nobody id -un\n");
  check_refused_with({54321}, "cannot become the user \"nobody\"");
  CHECK(LiveRunner(folder, {.arguments = {"--system"}, .before_exec = [&] { become(nobody); }})
            .output_of("id") == "nobody\n");
}

TEST_CASE("a job does not get the capabilities by which the runner became its user") {
  if (!has_linux_extras) skip("POSIX has no capabilities");
  const KnownUser nobody = need_root_and("nobody");
  const Folder folder;
  folder.write("crontab", "@reboot daemon id -un; grep -E 'Cap(Prm|Amb)' /proc/self/status\n");
  const auto setup_with = [&](const std::vector<unsigned long>& capabilities) {
    return Setup{.arguments = {"--system"}, .before_exec = [&nobody, capabilities] {
                   prctl(PR_SET_KEEPCAPS, 1UL);
                   become(nobody);
                   std::uint32_t wanted = 0;
                   for (const unsigned long one : capabilities) wanted |= 1U << one;
                   __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
                   std::array<__user_cap_data_struct, 2> sets{{{wanted, wanted, wanted}, {}}};
                   syscall(SYS_capset, &header, sets.data());
                   for (const unsigned long one : capabilities)
                     prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, one, 0UL, 0UL);
                 }};
  };
  CHECK(LiveRunner(folder, setup_with({CAP_SETUID, CAP_SETGID, CAP_KILL})).output_of("id") ==
        "daemon\nCapPrm:\t0000000000000000\nCapAmb:\t0000000000000000\n");
  // It could start that user's jobs, but never end them.
  CHECK(LiveRunner(folder, setup_with({CAP_SETUID, CAP_SETGID})).wait() == 2);
}
