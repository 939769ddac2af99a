#include "crontab/posix/identity.hpp"

#include <grp.h>
#include <unistd.h>

#include <algorithm>

#include "crontab/posix/pipe.hpp"
#include "crontab/posix/platform.hpp"

namespace horolog::crontab {
namespace {

std::vector<gid_t> own_groups() {
  std::vector<gid_t> groups(static_cast<std::size_t>(checked(::getgroups(0, nullptr), "getgroups")));
  if (!groups.empty()) checked(::getgroups(static_cast<int>(groups.size()), groups.data()), "getgroups");
  return groups;
}

}  // namespace

Identity::Identity(const Account& account)
    : user_(account.user_id),
      group_(account.group_id),
      groups_(account.groups.begin(), account.groups.end()),
      has_no_other_groups_(std::ranges::all_of(
          own_groups(), [&](gid_t own) { return std::ranges::count(groups_, own) != 0; })) {}

void Identity::give(int descriptor) const noexcept {
  [[maybe_unused]] const int result = ::fchown(descriptor, user_, group_);
}

bool Identity::assume() const noexcept {
  const bool is_that_user = ::geteuid() == user_;
  const auto count = static_cast<std::uint16_t>(groups_.size());  // systems differ on its type
  if (::setgroups(count, groups_.data()) != 0 && !(is_that_user && has_no_other_groups_)) return false;
  if (::setgid(group_) != 0 || ::setuid(user_) != 0) return false;
  if (user_ != 0) drop_inheritable_rights();
  return true;
}

}  // namespace horolog::crontab
