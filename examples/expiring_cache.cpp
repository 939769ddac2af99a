// A thread-safe cache whose entries expire, tried in virtual time.

#include <cstdio>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;

class Cache {
 public:
  explicit Cache(horolog::Scheduler& scheduler)
      : expiry_(scheduler), sweeper_(scheduler, [this](const std::stop_token& stop) { sweep(stop); }) {}

  void put(const std::string& key, std::string value, horolog::Duration lifetime) {
    const std::lock_guard lock(mutex_);
    expiry_.set(key, lifetime);
    values_[key] = std::move(value);
  }

  std::optional<std::string> get(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(key);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  void sweep(const std::stop_token& stop) {
    while (const auto key = expiry_.pop(stop)) {
      const std::lock_guard lock(mutex_);
      if (!expiry_.contains(*key)) values_.erase(*key);  // unless it was put again since the pop
    }
  }

  std::mutex mutex_;
  std::unordered_map<std::string, std::string> values_;
  horolog::DelayQueue<std::string> expiry_;
  horolog::Thread sweeper_;
};

int main() {  // NOLINT(bugprone-exception-escape): that fails the example
  horolog::Sim sim;
  Cache cache(sim);
  cache.put("short", "lived", 1min);
  cache.put("renewed", "once", 1min);
  sim.advance(59s);
  cache.put("renewed", "twice", 1min);
  sim.advance(1s);

  const bool is_right = !cache.get("short") && cache.get("renewed") == "twice";
  std::puts(is_right ? "one entry has expired, and the other was renewed" : "the cache is wrong");
  return is_right ? 0 : 1;
}
