// A Jobs from start() to the end of its drain. One thread of its own does all of its SQL, in a loop: it
// collects what has ended, makes one exchange with the store if there is anything to say or to fetch, and
// otherwise sleeps.
#pragma once

#include "durable/agenda.hpp"
#include "durable/alarm.hpp"
#include "durable/heartbeat.hpp"
#include "durable/lookahead.hpp"
#include "durable/pool.hpp"
#include "durable/results.hpp"

namespace horolog::durable::detail {

class Worker {
 public:
  explicit Worker(Core& core);

  // As Jobs::drain(). It must be called before the destructor.
  bool drain(Duration patience);

 private:
  // How many more can begin at once, and how many may be claimed.
  struct Capacity {
    std::size_t free = 0;
    std::size_t room = 0;
  };

  void serve();
  Pool::Status collect();
  [[nodiscard]] Capacity capacity(const Pool::Status& status) const noexcept;
  void try_exchange(Capacity capacity);
  void exchange(Capacity capacity);
  bool sort_out(Reply& reply, Claims& claimed);
  void begin(const Claims& claimed, Nanos sent_at);
  void on_outage(const Error& error);

  Core& core_;
  Bell bell_;
  Pool pool_;
  Alarm alarm_;

  // These belong to its thread.
  Results results_;
  Heartbeat heartbeat_;
  Agenda agenda_;
  Lookahead lookahead_;
  BackoffDelays reconnect_delays_;
  std::optional<Nanos> reconnect_at_;  // there during an outage
  bool is_clean_ = true;               // others read it once finished_ is closed

  std::mutex drain_mutex_;  // guards thread_, and changes of drain_end_
  std::atomic<bool> is_draining_{false};
  std::atomic<Nanos> drain_end_{never};
  Timer drain_timer_;
  chan::Channel<bool> finished_;
  Thread thread_;
};

}  // namespace horolog::durable::detail
