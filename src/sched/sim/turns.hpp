// Lets a set of real threads run one at a time, in an order that a seed decides. The one that may run "has
// the turn". One of them is the test's own thread, which gets the turn whenever no other is ready. Threads:
// the caller's mutex guards all of it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace horolog::detail {

class Turns {
 public:
  struct Player {
    bool is_ready = false;  // it wants the turn
    std::condition_variable signal;
  };

  Turns(std::uint64_t seed, std::chrono::nanoseconds patience) noexcept
      : random_(seed), patience_(patience) {}

  // The first to be added is the test's, and has the turn. It must be the last to be removed.
  void add(Player& player);
  void remove(Player& player) noexcept { std::erase(players_, &player); }

  [[nodiscard]] const std::vector<Player*>& players() const noexcept { return players_; }
  [[nodiscard]] Player* current() const noexcept { return current_; }
  [[nodiscard]] bool any_ready() const noexcept;

  // Gives the turn to one of those that are ready, which may be the caller, or else to the test.
  void pass() noexcept;
  void pass_to_test() noexcept { give_to(*players_.front()); }

  // Blocks until the player has the turn, or until end(). False if one turn has outlasted the patience.
  [[nodiscard]] bool wait(Player& player, std::unique_lock<std::mutex>& lock) noexcept;

  // From now on all run at once, as ordinary threads do, until the set has been empty.
  void end() noexcept;
  [[nodiscard]] bool ended() const noexcept { return ended_; }

 private:
  using Clock = std::chrono::steady_clock;

  void give_to(Player& player) noexcept;

  std::vector<Player*> players_;  // in the order of their making, so that a seed always picks the same
  Player* current_ = nullptr;
  Clock::time_point turn_began_;
  std::uint64_t random_;
  std::chrono::nanoseconds patience_;
  bool ended_ = false;
};

}  // namespace horolog::detail
