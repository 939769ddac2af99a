// One member of a Sim's threads: a Thread, or the test.
// Threads: its group's mutex guards its data.
#pragma once

#include "sched/sim/seeds.hpp"
#include "sched/sim/sim_threads.hpp"

namespace horolog::detail {

// Thrown inside a Thread that could not end otherwise. It is no std::exception, so few handlers catch it.
struct Unwind {};

// A member is a Backend so that each unpark() of its wait calls interrupt(), which makes it ready.
class SimThreads::Member final : public Turns::Player,
                                 public SimThread,
                                 public wake::TurnTaker,
                                 public wake::Backend {
 public:
  Member(std::shared_ptr<SimThreads> its_group, std::size_t its_number, std::uint64_t its_seed) noexcept
      : Player(its_number), group(std::move(its_group)), seed_(its_seed) {}

  void start(std::stop_source source) noexcept override;
  void run(const std::function<void()>& body, const std::function<void()>& destroy_body) noexcept override;
  void join() override { group->join(*this, true); }
  // NOLINTNEXTLINE(bugprone-exception-escape): it asks for a wait that does not throw
  void join_without_throwing() noexcept override { group->join(*this, false); }
  void throw_any_error() override;

  void wait_for(wake::Parker& parker, bool may_throw) override { wait_as({parker, may_throw}); }
  void offer_turn() noexcept override;
  void wait_as(Wait what);

  // Empty unless it waits for a time that will come.
  [[nodiscard]] std::optional<Nanos> wakes_at() const noexcept {
    return wait != nullptr && wait->deadline != never ? wait->deadline : std::nullopt;
  }

  [[nodiscard]] std::string name() const {
    return is_test() ? "the test" : "Thread " + std::to_string(number);
  }

  const std::shared_ptr<SimThreads> group;
  const Wait* wait = nullptr;
  bool is_blocked = false;   // it has given up the turn until its wait ends
  bool is_settling = false;  // it is the test, in a settle() that an error should end
  bool must_unwind = false;
  bool found_the_test_stuck = false;
  bool is_joined = false;
  std::stop_source stop{std::nostopstate};
  wake::Parker end;  // unparked when its body has ended

 private:
  static void wait_with_real_timeout(wake::Parker& parker, const Timeline& real_clock, Nanos deadline);
  void wait_until(Nanos /*deadline*/) override { group->block(*this, *wait); }
  void interrupt() noexcept override;
  const Wait* exchange_wait(const Wait* next) noexcept;

  const std::uint64_t seed_;
};

}  // namespace horolog::detail
