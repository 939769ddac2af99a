// The Link to libevent. A dispatch must go on while the Loop has work, and that includes a post which another
// thread makes while the program's last callback is running. Only an ordinary event can keep it going for
// that, so the Link is in one of three states:
//   busy:      the Loop has work, and an ordinary event watches its descriptor.
//   lingering: the Loop is idle, but the program has other events, so that event stays. libevent does not say
//              when the last of those goes, so a timeout checks at intervals.
//   withdrawn: nothing else was left, and the dispatch can return. If it goes on, or another begins, two
//              unreferenced events bring the Link back for a post or for an unreferenced timer.
// If the Loop has no descriptor, a bell takes its place, and the timeouts also serve the Loop's deadlines.
#pragma once

#include <event2/event.h>

#include <cerrno>
#include <memory>
#include <utility>

#include <horolog/adapters/detail/c_link.hpp>
#include <horolog/adapters/detail/libevent_bell.hpp>
#include <horolog/adapters/detail/libevent_event.hpp>

namespace horolog::detail {

class LibeventLink final : public CLink {
 public:
  LibeventLink(event_base* host, HostErrorHandler on_error) : CLink(host, std::move(on_error)), host_(host) {}

 private:
  // A timeout and not an activation, because event_base_priority_init() fails while any event is active.
  static constexpr Nanos next_pass = 0;
  static constexpr Nanos linger_interval = 100'000'000;

  static void on_event(evutil_socket_t /*descriptor*/, short what, void* argument) noexcept {
    auto& link = *static_cast<LibeventLink*>(argument);
    link.follow_priorities();
    if ((what & EV_TIMEOUT) != 0) return link.on_check();
    link.bell_.silence();
    link.serve();
  }

  // The turn is left to an ordinary event, because EVLOOP_ONCE does not count an unreferenced one's callback.
  static void on_unreferenced_event(evutil_socket_t /*descriptor*/, short /*what*/, void* argument) noexcept {
    auto& link = *static_cast<LibeventLink*>(argument);
    if (!link.readable_.in_base()) link.check_.activate();
  }

  void watch(int descriptor) override {
    evutil_make_socket_nonblocking(descriptor);  // libevent's debug mode insists, although it never reads it
    watch_socket(descriptor);
  }

  void make_timer() override {
    if (!bell_.open()) throw_host_error(errno, "evutil_socketpair");
    watch_socket(bell_.socket());
  }

  void watch_socket(evutil_socket_t socket) {
    readable_.assign(host_, socket, EV_READ | EV_PERSIST, on_event, this);
    check_.assign(host_, -1, 0, on_event, this);
    listener_.assign(host_, socket, EV_READ | EV_PERSIST, on_unreferenced_event, this);
    listener_.unreference();
    alarm_.assign(host_, -1, 0, on_unreferenced_event, this);
    alarm_.unreference();
    if (!listener_.add() || !readable_.add()) throw_host_error(errno, "event_add");
  }

  // If the base is given priorities after these events were made, they are the most urgent, and a busy Loop would
  // starve the program's. So they take the default priority, which is the middle one.
  void follow_priorities() noexcept {
    const int middle = event_base_get_npriorities(host_) / 2;
    for (LibeventEvent* const each : {&readable_, &check_, &listener_, &alarm_}) each->set_priority(middle);
  }

  void wake() noexcept override { bell_.ring(); }
  void on_forked() noexcept override { bell_.replace(); }

  void unwatch() noexcept override {
    for (LibeventEvent* const each : {&readable_, &check_, &listener_, &alarm_}) each->remove();
  }

  // When the Loop falls idle, the check waits for the next pass: the program's callback may be running now,
  // and may yet add events.
  void update() noexcept override {
    if (add_error_ != 0) return;
    if (!readable_.in_base() && !readable_.add()) return report_in_next_pass(errno);
    check_after(any_pending() ? never : next_pass);
  }

  // Or sooner, if the Loop needs that.
  void check_after(Nanos span) noexcept { set_timeout(check_, earlier_of(span, time_to_next_poll())); }

  // It waits a day at most, which fits every system's timeval.
  void set_timeout(LibeventEvent& timeout, Nanos span) noexcept {
    if (span == never) return timeout.remove();
    const Nanos micros = (earlier_of(span, 86'400'000'000'000) + 999) / 1000;
    timeval delay{};
    delay.tv_sec = static_cast<decltype(delay.tv_sec)>(micros / 1'000'000);
    delay.tv_usec = static_cast<decltype(delay.tv_usec)>(micros % 1'000'000);
    if (!timeout.add(&delay)) report_in_next_pass(errno);
  }

  // The failure came inside a call such as Timer::start(), which can neither throw nor run the user's code.
  void report_in_next_pass(int error_number) noexcept {
    add_error_ = error_number != 0 ? error_number : EIO;  // libevent does not promise to set errno
    check_.activate();
  }

  void on_check() noexcept {
    if (add_error_ != 0) return give_up(add_error_, "event_add");
    const std::shared_ptr<Link> self = weak_from_this().lock();  // a callback may destroy the driver
    serve();
    if (connected() && idle() && !withdraw_if_only_idle_links_remain()) check_after(linger_interval);
  }

  [[nodiscard]] bool idle() const noexcept { return !any_pending() && !owes_a_pass() && add_error_ == 0; }

  // All the idle Links of a base withdraw together. Otherwise two would keep each other lingering for ever.
  bool withdraw_if_only_idle_links_remain() noexcept {
    Census census;
    if (event_base_foreach_event(host_, count_event, &census) != 0) return false;
    const int all = event_base_get_num_events(host_, EVENT_BASE_COUNT_ADDED | EVENT_BASE_COUNT_VIRTUAL);
    if (all > census.events_of_idle_links) return false;
    for (LibeventLink* link = census.idle_links; link != nullptr; link = link->next_idle_) link->withdraw();
    return true;
  }

  struct Census {
    LibeventLink* idle_links = nullptr;  // a list, through next_idle_
    int events_of_idle_links = 0;
    int other_events = 0;
  };

  // The walk also visits the few events that libevent adds for itself, which do not keep a dispatch going, so
  // one other event proves nothing. Many do, and the walk then stops rather than visit all of a large server.
  static int count_event(const event_base* /*base*/, const event* found, void* argument) noexcept {
    constexpr int many = 16;
    Census& census = *static_cast<Census*>(argument);
    if (event_get_callback(found) == on_unreferenced_event) return 0;
    void* const owner = event_get_callback(found) == on_event ? event_get_callback_arg(found) : nullptr;
    auto* const link = static_cast<LibeventLink*>(owner);
    if (link == nullptr || !link->idle()) return ++census.other_events > many ? 1 : 0;
    ++census.events_of_idle_links;
    if ((event_get_events(found) & EV_READ) != 0) link->next_idle_ = std::exchange(census.idle_links, link);
    return 0;
  }

  void withdraw() noexcept {
    check_.remove();
    readable_.remove();
    set_timeout(alarm_, time_to_next_poll());
  }

  event_base* host_;
  LibeventBell bell_;
  LibeventEvent readable_;  // added unless the Link has withdrawn
  LibeventEvent check_;     // a timeout, for lingering and for the Loop's next poll
  LibeventEvent listener_;  // unreferenced, and always added
  LibeventEvent alarm_;     // unreferenced: the Loop's next poll, once the Link has withdrawn
  int add_error_ = 0;       // the errno of a failed event_add() that is yet to be reported
  LibeventLink* next_idle_ = nullptr;
};

}  // namespace horolog::detail
