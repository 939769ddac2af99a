#include "election/cluster.hpp"

#include <algorithm>
#include <thread>

namespace election {

namespace chan = horolog::chan;

class Cluster::Node {
 public:
  Node(Cluster& cluster, std::size_t id) : cluster_(cluster), id_(id) {}

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      chan::select(
          chan::on(stop, [] {}),
          chan::on(cluster_.inboxes_[id_], [this](std::optional<Message> message) { receive(*message); }),
          chan::on(timer_, [this] { leads_ ? send_heartbeats() : stand(); }));
    }
  }

 private:
  using Kind = Message::Kind;

  void receive(const Message& message) {
    if (message.kind == Kind::hand_over) return hand_over();
    if (message.term < term_) return;
    if (message.term > term_) {
      step_down();
      term_ = message.term;
      has_voted_ = false;
    }
    if (message.kind == Kind::request_vote && !std::exchange(has_voted_, true)) {
      timer_.reset(patience());
      cluster_.send(message.from, {Kind::vote, id_, term_});
    } else if (message.kind == Kind::vote && votes_ != 0) {
      count_vote();
    } else if (message.kind == Kind::heartbeat) {
      step_down();
      timer_.reset(patience());
    } else if (message.kind == Kind::take_over) {
      read_log();
      stand();
    }
  }

  // Stands for work on a disk. Like all work it takes real time, and none on a Sim's clock.
  static void read_log() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

  void count_vote() {
    if (++votes_ != node_count / 2 + 1) return;
    leads_ = true;
    cluster_.record(id_, term_, true);
    send_heartbeats();
  }

  void stand() {
    ++term_;
    has_voted_ = true;
    votes_ = 1;
    timer_.reset(patience());
    tell_others(Kind::request_vote);
  }

  void send_heartbeats() {
    timer_.reset(cluster_.options_.heartbeat);
    tell_others(Kind::heartbeat);
  }

  void hand_over() {
    if (!leads_) return;
    if (!cluster_.options_.steps_down_late) step_down();
    cluster_.send((id_ + 1) % node_count, {Kind::take_over, id_, term_});
    step_down();
  }

  void step_down() {
    votes_ = 0;
    if (!std::exchange(leads_, false)) return;
    cluster_.record(id_, term_, false);
    timer_.reset(patience());
  }

  void tell_others(Kind kind) {
    for (std::size_t other = 0; other < node_count; ++other) {
      if (other != id_) cluster_.send(other, {kind, id_, term_});
    }
  }

  horolog::Duration patience() { return *jitter_.next(); }

  Cluster& cluster_;
  const std::size_t id_;
  int term_ = 0;
  bool has_voted_ = false;
  std::size_t votes_ = 0;  // zero unless it is standing
  bool leads_ = false;
  horolog::BackoffDelays jitter_{
      {.first = 6 * cluster_.options_.heartbeat, .factor = 1, .attempts = horolog::Backoff::forever}};
  chan::Timer timer_{cluster_.scheduler_, patience()};
};

Cluster::Cluster(horolog::Scheduler& scheduler, Options options) : scheduler_(scheduler), options_(options) {
  for (std::size_t id = 0; id < node_count; ++id) {
    threads_.emplace_back(scheduler, [this, id](const std::stop_token& stop) { Node(*this, id).run(stop); });
  }
}

// A message for a full inbox is lost, as on a network.
void Cluster::send(std::size_t to, Message message) {
  if (cut_off_[to] || cut_off_[message.from]) return;
  chan::select(chan::on_send(inboxes_[to], message, [] {}), chan::otherwise([] {}));
}

void Cluster::hand_over(std::size_t leader) { send(leader, {Message::Kind::hand_over, leader, 0}); }

void Cluster::record(std::size_t node, int term, bool leads) {
  const std::lock_guard guard(mutex_);
  history_.push_back({scheduler_.now(), node, term, leads});
}

std::vector<Event> Cluster::history() const {
  const std::lock_guard guard(mutex_);
  return history_;
}

std::vector<std::size_t> Cluster::leaders() const {
  std::vector<std::size_t> nodes;
  for (const Event& event : history()) {
    if (event.leads) {
      nodes.push_back(event.node);
    } else {
      std::erase(nodes, event.node);
    }
  }
  return nodes;
}

int most_leaders_at_once(const std::vector<Event>& history) {
  int most = 0;
  int count = 0;
  for (const Event& event : history) most = std::max(most, count += event.leads ? 1 : -1);
  return most;
}

}  // namespace election
