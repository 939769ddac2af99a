#include "cli/run.hpp"
#include "support/test.hpp"

using namespace horolog::test;

TEST_CASE("--version and --help print to standard output and succeed") {
  const Outcome version = run_horolog({"--version"});
  CHECK(version.status == 0);
  CHECK(version.out == "horolog " HOROLOG_VERSION "\n");

  const Outcome help = run_horolog({"--help"});
  CHECK(help.status == 0);
  CHECK(help.out.find("horolog [OPTIONS]") != std::string::npos);
  CHECK(help.err.empty());
}

TEST_CASE("help and version work as subcommands too") {
  const auto check_same = [](const std::vector<std::string>& typed, const std::vector<std::string>& flag) {
    const Outcome outcome = run_horolog(typed);
    CHECK(outcome.status == 0);
    CHECK(outcome.out == run_horolog(flag).out);
  };
  check_same({"help"}, {"--help"});
  check_same({"help", "probe"}, {"probe", "--help"});
  check_same({"Help", "PROBE"}, {"probe", "--help"});
  check_same({"version"}, {"--version"});
  check_refused(run_horolog({"help", "nxet"}), "\"nxet\" is not a subcommand");
}

TEST_CASE("a bad command line gives one line and status 2") {
  check_refused(run_horolog({}), "a subcommand is required");
  check_refused(run_horolog({"--colour"}), "--colour");
  check_refused(run_horolog({"nxet"}), "nxet");
  check_refused(run_horolog({"two\nlines"}), "two lines");
}

TEST_CASE("a failed write is an error") {
  check_refused(run_horolog({"--version"}, Output::full_disk), "cannot write to standard output");
}
