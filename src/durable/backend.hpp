// The one interface of the stores. All of it is thread-safe, and what fails throws durable::Error.
// `clock` is the caller's scheduler, which a store with a clock of its own ignores.
#pragma once

#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <horolog/durable/store.hpp>
#include <horolog/durable/timers.hpp>

#include "durable/exchange.hpp"

namespace horolog::durable::detail {

// Each store lists the steps that lead from no tables to this version.
inline constexpr std::int64_t format_version = 1;

// One call of Timers.
struct Change {
  enum class Action { schedule, reschedule, cancel };

  Action action;
  std::string_view kind;
  std::string_view key;
  Nanos time = 0;
  bool from_now = false;
  std::string_view payload{};
};

// Hears that a job of this kind, or of any if it is empty, may be due from that time. It must be brief.
class Watcher {
 public:
  virtual void hint(std::string_view kind, Micros wake) noexcept = 0;

 protected:
  ~Watcher() = default;
};

class Backend {
 public:
  struct Traits {
    std::string name;
    bool has_own_clock = false;
    bool in_memory = false;
    Nanos poll = never;  // how often to look for changes of which no hint has come
  };

  explicit Backend(Traits given) : traits(std::move(given)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Rows read(const Scheduler& clock, const Statement& statement) = 0;

  // In one transaction. Returns the rows of them all.
  virtual Rows write(const Scheduler& clock, std::initializer_list<Statement> statements) = 0;

  // Returns the time that was asked for, on the store's clock, or nothing where Timers returns false.
  virtual std::optional<Micros> change(const Scheduler& clock, CallersConnection through,
                                       const Change& change) = 0;

  virtual Reply exchange(const Scheduler& clock, const Request& request) = 0;

  void watch(Watcher& watcher);
  void unwatch(Watcher& watcher) noexcept;
  void hint(std::string_view kind, Micros wake = -end_of_time, const Watcher* except = nullptr) noexcept;

  const Traits traits;

 private:
  // From now on, hints of other processes' changes are wanted. It may be called again.
  virtual void listen() {}

  std::mutex watchers_mutex_;
  std::vector<Watcher*> watchers_;  // guarded by watchers_mutex_, which is held while they are called
};

// "horolog: STORE: CAUSE", on one line.
[[nodiscard]] Error store_error(Cause cause, std::string_view store, std::string_view text);

// Throws unless it is the version that this release writes.
void check_format(std::string_view store, std::int64_t version);

[[nodiscard]] Error not_the_stores_connection(std::string_view store);

// Each is there only if its library was found.
[[nodiscard]] std::shared_ptr<Backend> open_sqlite(const std::string& path, const StoreOptions& options);
[[nodiscard]] std::shared_ptr<Backend> open_postgres(const std::string& url, const StoreOptions& options);

}  // namespace horolog::durable::detail
