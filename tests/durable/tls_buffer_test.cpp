// An older libpq can empty the socket in one read, and leave the end of the reply in OpenSSL's buffer until the next.
// The linker sends the store's calls of libpq through the functions here, which imitate that.

#include <libpq-fe.h>

#include <atomic>

#include "durable/rig.hpp"

namespace {

std::atomic<bool> has_old_tls = false;
thread_local bool is_end_held_back = false;

}  // namespace

extern "C" {
int __real_PQsslInUse(PGconn* connection);
int __real_PQconsumeInput(PGconn* connection);
int __real_PQisBusy(PGconn* connection);

int __wrap_PQsslInUse(PGconn* connection) { return has_old_tls ? 1 : __real_PQsslInUse(connection); }
int __wrap_PQisBusy(PGconn* connection) { return is_end_held_back ? 1 : __real_PQisBusy(connection); }

int __wrap_PQconsumeInput(PGconn* connection) {
  const bool was_busy = has_old_tls && __real_PQisBusy(connection) != 0;
  const int result = __real_PQconsumeInput(connection);
  is_end_held_back = was_busy && __real_PQisBusy(connection) == 0;
  return result;
}
}

namespace horolog::test {
namespace {

TEST_CASE("a reply whose end waits in the buffer of TLS is read, though the socket shows nothing" *
          doctest::test_suite("postgres")) {
  Jobs jobs(Runtime::global(), Store(empty_postgres().url(), {.timeout = 5s}));
  has_old_tls = true;
  for (int key = 0; key < 5; ++key) CHECK_NOTHROW(jobs.after("k", std::to_string(key), 1h));
  has_old_tls = is_end_held_back = false;
  CHECK(jobs.list().size() == 5);
}

}  // namespace
}  // namespace horolog::test
