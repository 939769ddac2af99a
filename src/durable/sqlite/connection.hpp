// A SQLite connection, ours or a caller's, with its prepared statements. One thread at a time may use it.
#pragma once

#include <sqlite3.h>

#include <map>
#include <memory>
#include <span>
#include <string>

#include <horolog/durable/error.hpp>

#include "durable/micros.hpp"
#include "durable/sql.hpp"

namespace horolog::durable::detail::sqlite {

class Connection {
 public:
  // It does not close the handle.
  Connection(sqlite3* handle, std::string_view store_name) : handle_(handle), store_name_(store_name) {}

  Rows run(std::string_view sql, std::initializer_list<Parameter> parameters = {});
  Rows run(const Statement& statement);

  // Returns whether it changed a row.
  bool changes(std::string_view sql, std::initializer_list<Parameter> parameters);

  // Several statements, in SQLite's own dialect and without parameters.
  void run_script(const char* script);

  // Describes the call that has just failed.
  [[nodiscard]] Error error() const;

  [[nodiscard]] sqlite3* handle() const noexcept { return handle_; }
  [[nodiscard]] const std::string& store_name() const noexcept { return store_name_; }

  Micros now = 0;  // what $now stands for

 private:
  friend class Query;
  using Prepared = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  sqlite3_stmt* prepared(std::string_view sql);

  sqlite3* const handle_;
  const std::string store_name_;
  std::map<std::string, Prepared, std::less<>> statements_;
};

// A statement whose rows are read one by one. What the parameters refer to must outlive it.
class Query {
 public:
  Query(Connection& connection, std::string_view sql, std::span<const Parameter> parameters);

  [[nodiscard]] std::optional<Row> next();
  [[nodiscard]] Rows all();

 private:
  Connection& connection_;
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_;
};

// It rolls back unless it is committed.
class Transaction {
 public:
  enum class Mode { read, write, nested };

  Transaction(Connection& connection, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
  const bool nested_;
  bool committed_ = false;
};

}  // namespace horolog::durable::detail::sqlite
