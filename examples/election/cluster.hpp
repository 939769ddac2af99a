// A small leader election in the manner of Raft. Each node is a thread, and the network is a channel for
// each. It runs unchanged in real time and on a Sim.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include <horolog/horolog.hpp>

namespace election {

inline constexpr std::size_t node_count = 5;

// A node has begun or ceased to act as the leader.
struct Event {
  horolog::TimePoint time;
  std::size_t node;
  int term;
  bool leads;

  bool operator==(const Event&) const = default;
};

struct Options {
  // A follower waits three to six times this long before it stands itself.
  std::chrono::milliseconds heartbeat{50};

  // A deliberate fault: a leader that hands over tells its successor first, and steps down only then. The
  // successor must read the log and win an election, and real threads are almost never that slow.
  bool steps_down_late = false;
};

class Cluster {
 public:
  explicit Cluster(horolog::Scheduler& scheduler, Options options = {});

  // No message reaches or leaves a node that is cut off.
  void cut_off(std::size_t node, bool is_cut_off) { cut_off_.at(node) = is_cut_off; }

  // Asks a leader to pass its role to the next node, as before a restart.
  void hand_over(std::size_t leader);

  [[nodiscard]] std::vector<Event> history() const;

  // The nodes that act as leaders now. A leader that is cut off does not know that it has been replaced.
  [[nodiscard]] std::vector<std::size_t> leaders() const;

 private:
  class Node;

  struct Message {
    enum class Kind { request_vote, vote, heartbeat, hand_over, take_over };

    Kind kind;
    std::size_t from;
    int term;
  };

  struct Inbox : horolog::chan::Channel<Message> {
    Inbox() : Channel(64) {}
  };

  void send(std::size_t to, Message message);
  void record(std::size_t node, int term, bool leads);

  horolog::Scheduler& scheduler_;
  const Options options_;
  std::array<Inbox, node_count> inboxes_;
  std::array<std::atomic<bool>, node_count> cut_off_{};
  mutable std::mutex mutex_;              // never held across a call that blocks
  std::vector<Event> history_;            // guarded by mutex_
  std::vector<horolog::Thread> threads_;  // last, so that they end before what they use
};

// The most nodes that were leading at once.
[[nodiscard]] int most_leaders_at_once(const std::vector<Event>& history);

}  // namespace election
