#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "support/test.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace horolog::test {
namespace {

std::atomic<bool> failed{false};

// doctest gives its verdict only at the end of a run, which neither a child nor a skip reaches.
struct FailureListener : doctest::IReporter {
  explicit FailureListener(const doctest::ContextOptions& /*options*/) {}

  void log_assert(const doctest::AssertData& data) override {
    if (data.m_failed) failed = true;
  }
  void log_message(const doctest::MessageData& data) override {
    if ((data.m_severity & doctest::assertType::is_warn) == 0) failed = true;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override { failed = true; }
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

REGISTER_LISTENER("failures", 1, FailureListener);

}  // namespace

bool has_failed() noexcept { return failed; }
void forget_failures() noexcept { failed = false; }

void skip(const char* reason) {
  std::cout << "skipped: " << reason << '\n' << std::flush;
  std::_Exit(has_failed() ? EXIT_FAILURE : skipped_status);
}

}  // namespace horolog::test
