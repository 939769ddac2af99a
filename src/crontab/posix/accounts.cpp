#include "crontab/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <vector>

#include "crontab/posix/identity.hpp"
#include "crontab/posix/spawn.hpp"

namespace horolog::crontab {
namespace {

std::vector<std::uint32_t> groups_of(const passwd& entry) {
#ifdef __APPLE__
  using Group = int;
#else
  using Group = gid_t;
#endif
  std::vector<Group> groups(16);
  for (;;) {
    int count = static_cast<int>(groups.size());
    if (::getgrouplist(entry.pw_name, static_cast<Group>(entry.pw_gid), groups.data(), &count) >= 0)
      return {groups.begin(), groups.begin() + count};
    groups.resize(2 * groups.size());
  }
}

// The answer comes through a pipe, since the thread that reaps every child may take the exit status.
int error_of_trial(const Identity& identity) {
  Pipe answer = Pipe::open();
  Pipe dismissal = Pipe::open();
  const pid_t child = fork_with_signals_blocked([&] {
    dismissal.writer = Descriptor();
    int error = identity.assume() ? 0 : errno;
    write_all(answer.writer.get(), {reinterpret_cast<const char*>(&error), sizeof error});
    [[maybe_unused]] const ssize_t ended = ::read(dismissal.reader.get(), &error, 1);
  });
  answer.writer = Descriptor();
  int error = ECHILD;
  while (::read(answer.reader.get(), &error, sizeof error) < 0 && errno == EINTR) {
  }
  if (error == 0 && ::kill(child, 0) != 0) error = errno;
  dismissal.writer = Descriptor();
  ::waitpid(child, nullptr, 0);
  return error;
}

}  // namespace

std::optional<Account> find_account(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(1024);
  while (::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found) == ERANGE)
    buffer.resize(2 * buffer.size());
  if (found == nullptr) return std::nullopt;
  return Account{entry.pw_name, entry.pw_dir, entry.pw_uid, entry.pw_gid, groups_of(entry)};
}

std::error_code try_to_become(const Account& account) {
  try {
    return {error_of_trial(Identity(account)), std::generic_category()};
  } catch (const std::system_error& error) {
    return error.code();
  }
}

}  // namespace horolog::crontab
