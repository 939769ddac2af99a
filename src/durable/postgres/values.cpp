#include "durable/postgres/values.hpp"

#include <stdexcept>

namespace horolog::durable::detail::postgres {
namespace {

// The numbers of the built-in types never change.
constexpr Oid boolean_type = 16;
constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid integer_type = 23;

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (const char each : text) {
    if (each == '"' || each == '\\') out += '\\';
    out += each;
  }
  out += '"';
}

// Signed, with the most significant byte first.
std::int64_t integer_from(std::string_view bytes) noexcept {
  std::uint64_t value = !bytes.empty() && static_cast<signed char>(bytes[0]) < 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

Cell cell_from(Oid type, std::string_view bytes) {
  if (type == boolean_type || type == bigint_type || type == integer_type) return integer_from(bytes);
  return std::string(bytes);
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) noexcept : left_(bytes) {}

  std::int64_t word() { return integer_from(take(4)); }

  // Its size comes first, and is -1 for a null.
  std::optional<std::string_view> value() {
    const std::int64_t size = word();
    return size < 0 ? std::nullopt : std::optional(take(static_cast<std::size_t>(size)));
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > left_.size()) throw std::runtime_error("a value in the server's reply is cut short");
    const std::string_view taken = left_.substr(0, size);
    left_.remove_prefix(size);
    return taken;
  }

  std::string_view left_;
};

// The header has the dimensions, flags and the elements' type, and then a size and a first index for each.
std::vector<std::string_view> elements_of(std::string_view array) {
  std::vector<std::string_view> elements;
  Reader reader(array);
  if (array.empty() || reader.word() == 0) return elements;
  reader.word();
  reader.word();
  std::int64_t count = reader.word();
  reader.word();
  for (; count > 0; --count) elements.push_back(reader.value().value_or(""));
  return elements;
}

}  // namespace

Arguments::Arguments(std::span<const Parameter> parameters) {
  copies.reserve(parameters.size());  // so that `values` stays valid
  const auto add = [this](Oid type, const char* value, std::size_t size, bool is_binary) {
    types.push_back(type);
    values.push_back(value);
    sizes.push_back(static_cast<int>(size));
    formats.push_back(is_binary ? 1 : 0);
  };
  for (const Parameter& parameter : parameters) {
    if (const auto* const text = std::get_if<std::string_view>(&parameter)) {
      add(0, copies.emplace_back(*text).c_str(), 0, false);
    } else if (const auto* const blob = std::get_if<Blob>(&parameter)) {
      add(bytea_type, blob->bytes.empty() ? "" : blob->bytes.data(), blob->bytes.size(), true);
    } else {
      const auto& integer = std::get<std::optional<std::int64_t>>(parameter);
      add(bigint_type, integer ? copies.emplace_back(std::to_string(*integer)).c_str() : nullptr, 0, false);
    }
  }
}

void ArrayLiteral::add(std::string_view element) {
  text_ += text_.empty() ? '{' : ',';
  append_quoted(text_, element);
}

void ArrayLiteral::add_record(std::initializer_list<Parameter> fields) {
  record_.clear();
  for (const Parameter& field : fields) {
    record_ += record_.empty() ? '(' : ',';
    if (const auto* const text = std::get_if<std::string_view>(&field)) {
      append_quoted(record_, *text);
    } else if (const auto& integer = std::get<std::optional<std::int64_t>>(field)) {
      record_ += std::to_string(*integer);
    }
  }
  add(record_ += ')');
}

std::string ArrayLiteral::finish() && { return text_.empty() ? "{}" : std::move(text_ += '}'); }

Rows rows_of(const PGresult& result) {
  Rows rows(static_cast<std::size_t>(PQntuples(&result)));
  for (int index = 0; Row & row : rows) {
    for (int column = 0; column < PQnfields(&result); ++column) {
      const std::string_view bytes(PQgetvalue(&result, index, column),
                                   static_cast<std::size_t>(PQgetlength(&result, index, column)));
      row.add(PQgetisnull(&result, index, column) != 0 ? Cell() : cell_from(PQftype(&result, column), bytes));
    }
    ++index;
  }
  return rows;
}

std::vector<std::int64_t> integers_in(std::string_view array) {
  std::vector<std::int64_t> integers;
  for (const std::string_view element : elements_of(array)) integers.push_back(integer_from(element));
  return integers;
}

// A record has the number of its fields, and then the type and the value of each.
Rows records_in(std::string_view array) {
  Rows rows;
  for (const std::string_view element : elements_of(array)) {
    Reader reader(element);
    Row& row = rows.emplace_back();
    const auto fields = static_cast<std::uint16_t>(reader.word());
    row.reserve(fields);
    for (std::size_t field = 0; field < fields; ++field) {
      const auto type = static_cast<Oid>(reader.word());
      const std::optional<std::string_view> bytes = reader.value();
      row.add(bytes ? cell_from(type, *bytes) : Cell());
    }
  }
  return rows;
}

}  // namespace horolog::durable::detail::postgres
