#include <ev.h>

#include "race/workloads.hpp"

namespace bench {
namespace {

struct Libev {
  struct Timer {
    explicit Timer(Libev& /*owner*/) { ev_init(&watcher, expired); }
    ev_timer watcher;
  };

  static void expired(struct ev_loop* loop, ev_timer* watcher, int /*events*/) {
    if (ev_is_active(watcher)) ev_timer_stop(loop, watcher);  // restart() leaves it repeating
    fired();
  }

  static double seconds(Ns span) { return static_cast<double>(span.count()) * 1e-9; }

  ~Libev() { ev_loop_destroy(loop); }

  void start(Timer& timer, Ns delay) const {
    ev_timer_set(&timer.watcher, seconds(delay), 0.);
    ev_timer_start(loop, &timer.watcher);
  }

  // The way that its manual recommends: it adjusts the heap in place.
  void restart(Timer& timer, Ns delay) const {
    timer.watcher.repeat = seconds(delay);
    ev_timer_again(loop, &timer.watcher);
  }

  void stop(Timer& timer) const { ev_timer_stop(loop, &timer.watcher); }

  void turn(auto work) {
    work();
    ev_run(loop, EVRUN_NOWAIT);
  }

  void wait() const { ev_run(loop, EVRUN_ONCE); }

  struct ev_loop* loop = ev_loop_new(EVBACKEND_EPOLL);
};

// What libev's manual advises for idle timeouts, written by hand: activity only stores a time, and the
// watcher re-arms itself if it expires before that. It suits only a restart that moves the deadline later.
struct LibevByHand : Libev {
  struct Timer : Libev::Timer {
    explicit Timer(Libev& owner) : Libev::Timer(owner) {
      ev_set_cb(&watcher, check);
      watcher.data = this;
    }
    ev_tstamp deadline = 0;
  };

  static void check(struct ev_loop* loop, ev_timer* watcher, int /*events*/) {
    const ev_tstamp left = static_cast<Timer*>(watcher->data)->deadline - ev_now(loop);
    if (left <= 0) return fired();
    ev_timer_set(watcher, left, 0.);
    ev_timer_start(loop, watcher);
  }

  void start(Timer& timer, Ns delay) const {
    timer.deadline = ev_now(loop) + seconds(delay);
    Libev::start(timer, delay);
  }

  void restart(Timer& timer, Ns delay) const {
    if (!ev_is_active(&timer.watcher)) return start(timer, delay);
    timer.deadline = ev_now(loop) + seconds(delay);
  }
};

}  // namespace

bool serve_any_variant(const Request& request) {
  return serve<Libev>(request, "libev") || serve<LibevByHand>(request, "libev-by-hand");
}

}  // namespace bench
