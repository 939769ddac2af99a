// The database that holds the timers: a SQLite file, SQLite in memory, or PostgreSQL.
// Opening:  creates the tables, under a lock, if they are missing. What is someone else's, or in a newer
//           format, is refused untouched. Every refusal is a durable::Error.
// Threads:  thread-safe. Do not use it in a forked child; open another there.
// Lifetime: a handle. Copies share one store, which is how several Jobs share a ":memory:" one.
//
//   horolog::durable::Store store("postgresql://app@db.internal/shop");
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include <horolog/durable/error.hpp>
#include <horolog/time/duration.hpp>

namespace horolog::durable {
namespace detail {
class Backend;
}

struct StoreOptions {
  bool create = true;  // off, for a tool that should not make a store out of a mistyped path

  // SQLite: add our tables to a database that has others, so that timers can join its transactions.
  bool shared = false;

  Duration timeout = std::chrono::seconds(10);  // for a connection, a lock or an answer

  // PostgreSQL: how often an idle worker looks, in case it has missed a notification.
  Duration poll = std::chrono::seconds(5);

  // PostgreSQL: a URL that leads past a connection pooler, for notifications alone.
  std::string listen_url{};
};

class HOROLOG_EXPORT Store {
 public:
  // A path, ":memory:", or a URL that begins with postgresql:// or postgres://.
  explicit Store(std::string_view location, const StoreOptions& options = {});

  // Moving copies, so that no Store is ever empty.
  Store(const Store&) noexcept = default;
  Store& operator=(const Store&) noexcept = default;

  // Says which store this is, for a log. It has no password in it.
  [[nodiscard]] const std::string& name() const noexcept;

 private:
  friend class Jobs;

  std::shared_ptr<detail::Backend> backend_;
};

}  // namespace horolog::durable

#endif
