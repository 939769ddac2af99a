#include <horolog/durable/store.hpp>

#include "durable/backend.hpp"
#include "durable/location.hpp"
#include "durable/text.hpp"

namespace horolog::durable {
namespace {

std::shared_ptr<detail::Backend> open_backend(const detail::Location& location,
                                              [[maybe_unused]] const StoreOptions& options) {
#ifdef HOROLOG_HAS_POSTGRES
  if (location.is_postgres) return detail::open_postgres(location.text, options);
#endif
#ifdef HOROLOG_HAS_SQLITE
  if (!location.is_postgres) return detail::open_sqlite(location.text, options);
#endif
  throw detail::store_error(Cause::bad_location, location.is_postgres ? "PostgreSQL" : "SQLite",
                            "this build of horolog was made without it");
}

}  // namespace

Store::Store(std::string_view location, const StoreOptions& options) {
  detail::require(options.timeout.nanos() > 0, "StoreOptions::timeout must be positive");
  detail::require(options.poll.nanos() > 0, "StoreOptions::poll must be positive");
  backend_ = open_backend(detail::parse_location(location), options);
}

const std::string& Store::name() const noexcept { return backend_->traits.name; }

}  // namespace horolog::durable
