#include "durable/backend.hpp"

#include "durable/text.hpp"

namespace horolog::durable::detail {

void Backend::watch(Watcher& watcher) {
  const std::lock_guard lock(watchers_mutex_);
  listen();
  watchers_.push_back(&watcher);
}

void Backend::unwatch(Watcher& watcher) noexcept {
  const std::lock_guard lock(watchers_mutex_);
  std::erase(watchers_, &watcher);
}

void Backend::hint(std::string_view kind, Micros wake, const Watcher* except) noexcept {
  const std::lock_guard lock(watchers_mutex_);
  for (Watcher* const watcher : watchers_) {
    if (watcher != except) watcher->hint(kind, wake);
  }
}

Error store_error(Cause cause, std::string_view store, std::string_view text) {
  return {cause, one_line("horolog: " + std::string(store) + ": " + std::string(text))};
}

void check_format(std::string_view store, std::int64_t version) {
  if (version == format_version) return;
  const std::string versions = "its format has version " + std::to_string(version) +
                               ", and this release knows version " + std::to_string(format_version);
  throw version > format_version
      ? store_error(Cause::newer_format, store, versions + ", so upgrade this program")
      : store_error(Cause::foreign, store, versions);
}

Error not_the_stores_connection(std::string_view store) {
  return store_error(Cause::foreign, store,
                     "the connection that within() was given leads to another database");
}

}  // namespace horolog::durable::detail
