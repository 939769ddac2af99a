// How a child becomes a user. It is made before the fork, and its calls then allocate nothing.
#pragma once

#include <sys/types.h>

#include <vector>

#include "crontab/table.hpp"

namespace horolog::crontab {

class Identity {
 public:
  explicit Identity(const Account& account);

  // Makes the user a pipe's owner, without which a command could not open /dev/stdout.
  void give(int descriptor) const noexcept;

  // For good. False, with errno set, if this process would keep a right that the user does not have.
  [[nodiscard]] bool assume() const noexcept;

 private:
  uid_t user_;
  gid_t group_;
  std::vector<gid_t> groups_;
  bool has_no_other_groups_;  // this process, which may then do without the right to set them
};

}  // namespace horolog::crontab
