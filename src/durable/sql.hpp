// Statements and rows, in the SQL that both stores understand.
// Tables are written as horolog.jobs, parameters as $1, and the store's clock as $now.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace horolog::durable::detail {

struct Blob {
  std::string_view bytes;
};

// Only an integer can be null.
using Parameter = std::variant<std::optional<std::int64_t>, std::string_view, Blob>;

struct Statement {
  std::string_view sql;
  std::vector<Parameter> parameters{};
};

// A boolean is an integer.
using Cell = std::variant<std::monostate, std::int64_t, std::string>;

// Its cells are taken one by one, in the order of their columns.
class Row {
 public:
  void add(Cell cell) { cells_.push_back(std::move(cell)); }
  void reserve(std::size_t cells) { cells_.reserve(cells); }

  std::optional<std::int64_t> optional() {
    const auto* const value = std::get_if<std::int64_t>(&cells_.at(taken_++));
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }

  // These take a null for zero, false or empty.
  std::int64_t integer() { return optional().value_or(0); }
  bool boolean() { return integer() != 0; }
  std::string text() {
    auto* const value = std::get_if<std::string>(&cells_.at(taken_++));
    return value != nullptr ? std::move(*value) : std::string();
  }

 private:
  std::vector<Cell> cells_;
  std::size_t taken_ = 0;
};

using Rows = std::vector<Row>;

// SIZE_MAX stands for "no limit", and so becomes the largest number on 32 bits too.
[[nodiscard]] constexpr std::int64_t to_bigint(std::size_t count) noexcept {
  constexpr auto largest = std::numeric_limits<std::int64_t>::max();
  return count == SIZE_MAX || std::cmp_greater(count, largest) ? largest : static_cast<std::int64_t>(count);
}

// For putting a statement into one store's dialect.
[[nodiscard]] inline std::string replaced(std::string_view sql, std::string_view from, std::string_view to) {
  std::string result(sql);
  for (auto at = result.find(from); at != std::string::npos; at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

}  // namespace horolog::durable::detail
