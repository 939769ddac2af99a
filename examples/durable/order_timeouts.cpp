// Cancels the orders that are not paid in time. Each timer is set in its order's own transaction, so there is
// never an order without a timer, nor a timer without an order.

#include <sqlite3.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <stdexcept>

#include <horolog/durable.hpp>
#include <horolog/runtime.hpp>
#include <horolog/sleep.hpp>

namespace {

namespace durable = horolog::durable;
using namespace std::chrono_literals;

constexpr auto time_to_pay = 200ms;  // a real shop would give 30min

// One connection to the shop's database. Closing it rolls back what it has not committed.
class Database {
 public:
  explicit Database(const std::string& path) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open(path.c_str(), &opened);
    handle_.reset(opened);
    check(result == SQLITE_OK);
    sqlite3_busy_timeout(opened, 60'000);
  }

  // The statement may take an order as ?1. Returns the first cell of its result, if it has one.
  std::string run(const char* sql, std::string_view order = {}) const {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(handle(), sql, -1, &prepared, nullptr) == SQLITE_OK);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared, sqlite3_finalize);
    if (!order.empty())
      sqlite3_bind_text(prepared, 1, order.data(), static_cast<int>(order.size()), SQLITE_STATIC);
    const int result = sqlite3_step(prepared);
    check(result == SQLITE_ROW || result == SQLITE_DONE);
    return result == SQLITE_ROW ? reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0)) : "";
  }

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

 private:
  void check(bool succeeded) const {
    if (!succeeded) throw std::runtime_error(sqlite3_errmsg(handle()));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

void place_order(const Database& shop, const durable::Jobs& jobs, std::string_view order, bool is_in_stock) {
  shop.run("begin immediate");
  shop.run("insert into orders values (?1, 'unpaid')", order);
  jobs.within(shop.handle()).after("cancel-order", order, time_to_pay);
  shop.run(is_in_stock ? "commit" : "rollback");
}

void pay(const Database& shop, const durable::Jobs& jobs, std::string_view order) {
  shop.run("begin immediate");
  shop.run("update orders set state = 'paid' where id = ?1 and state = 'unpaid'", order);
  jobs.within(shop.handle()).cancel("cancel-order", order);
  shop.run("commit");
}

std::string run_shop(const std::string& path) {
  const Database shop(path);
  shop.run("create table orders (id text primary key, state text)");
  durable::Jobs jobs(horolog::Runtime::global(), durable::Store(path, {.shared = true}));

  place_order(shop, jobs, "order-1", true);
  place_order(shop, jobs, "order-2", true);
  place_order(shop, jobs, "order-3", false);
  pay(shop, jobs, "order-1");

  // The condition makes it safe to repeat, and safe beside a payment that comes at the last moment.
  jobs.handle("cancel-order", [&](durable::Run& run) {
    Database(path).run("update orders set state = 'cancelled' where id = ?1 and state = 'unpaid'", run.key());
  });
  jobs.start();

  while (jobs.history().empty()) horolog::sleep_for(10ms);
  return shop.run("select group_concat(id || ' is ' || state, ', ') from (select * from orders order by id)");
}

}  // namespace

int main() try {
  const auto file =
      std::filesystem::temp_directory_path() / ("shop-" + std::to_string(std::random_device()()) + ".db");
  const std::string orders = run_shop(file.string());
  std::filesystem::remove(file);
  std::puts(orders.c_str());
  return orders == "order-1 is paid, order-2 is cancelled" ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
