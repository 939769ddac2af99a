// Values on their way to PostgreSQL and back. libpq has no calls for arrays or composite types.
#pragma once

#include <libpq-fe.h>

#include <span>

#include "durable/sql.hpp"

namespace horolog::durable::detail::postgres {

// A statement's parameters, as libpq takes them. Text has no type, so that it can also be an array's literal.
struct Arguments {
  explicit Arguments(std::span<const Parameter> parameters);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  [[nodiscard]] int count() const noexcept { return static_cast<int>(types.size()); }

  std::vector<std::string> copies;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
};

// Writes an array in the syntax of the manual's "Array Input" and "Composite Type Input". It is sent as a
// parameter, and every text in it is quoted.
class ArrayLiteral {
 public:
  void add(std::string_view element);
  void add_record(std::initializer_list<Parameter> fields);  // of integers and text
  [[nodiscard]] std::string finish() &&;

 private:
  std::string text_;
  std::string record_;
};

// These read results in the binary format. A cell of a type that they do not know has its bytes.
[[nodiscard]] Rows rows_of(const PGresult& result);
[[nodiscard]] std::vector<std::int64_t> integers_in(std::string_view array);
[[nodiscard]] Rows records_in(std::string_view array);

}  // namespace horolog::durable::detail::postgres
