#include "sched/sim/turns.hpp"

#include <algorithm>

#include <horolog/detail/random.hpp>

namespace horolog::detail {

void Turns::add(Player& player) {
  players_.push_back(&player);
  if (players_.size() != 1) return;
  ended_ = false;
  give_to(player);
}

bool Turns::any_ready() const noexcept { return std::ranges::any_of(players_, &Player::is_ready); }

void Turns::pass() noexcept {
  const auto ready = static_cast<std::size_t>(std::ranges::count(players_, true, &Player::is_ready));
  if (ready == 0) return pass_to_test();
  std::size_t to_skip = choose_below(ready, next_random(random_));
  give_to(
      **std::ranges::find_if(players_, [&](const Player* each) { return each->is_ready && to_skip-- == 0; }));
}

void Turns::give_to(Player& player) noexcept {
  current_ = &player;
  turn_began_ = Clock::now();
  player.is_ready = false;
  player.signal.notify_one();
}

bool Turns::wait(Player& player, std::unique_lock<std::mutex>& lock) noexcept {
  while (current_ != &player && !ended_) {
    const auto left = patience_ - (Clock::now() - turn_began_);
    if (left <= left.zero()) return false;
    player.signal.wait_for(lock, left);
  }
  return true;
}

void Turns::end() noexcept {
  ended_ = true;
  for (Player* const player : players_) player->signal.notify_all();
}

}  // namespace horolog::detail
