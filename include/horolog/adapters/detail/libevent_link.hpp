// The Link to libevent. Every added event keeps a dispatch going, so the Link cannot simply watch the Loop's
// descriptor for good. Yet it must watch it even for an idle Loop, to hear of other threads' posts. So it is
// in one of three states:
//   busy:      the Loop has work, and the descriptor is watched.
//   lingering: the Loop is idle, but the program has other events, so the descriptor is still watched.
//              libevent does not say when the last of those goes, so a timeout checks at intervals.
//   withdrawn: nothing else was left. The Link has no event in the base, and the dispatch can return.
// If the Loop has no descriptor, a bell takes its place, and the timeout also serves the Loop's deadlines.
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
    if ((what & EV_TIMEOUT) != 0) return link.on_check();
    link.bell_.silence();
    link.serve();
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
    if (!readable_.add()) throw_host_error(errno, "event_add");
  }

  void wake() noexcept override { bell_.ring(); }
  void on_forked() noexcept override { bell_.replace(); }
  void unwatch() noexcept override { withdraw(); }

  // When the Loop falls idle, the check waits for the next pass: the program's callback may be running now,
  // and may yet add events.
  void update() noexcept override {
    if (add_error_ != 0) return;
    if (!readable_.in_base() && !readable_.add()) return report_in_next_pass(errno);
    check_after(any_pending() ? never : next_pass);
  }

  // Or sooner, if the Loop needs that. It waits a day at most, which fits every system's timeval.
  void check_after(Nanos span) noexcept {
    span = earlier_of(span, time_to_next_poll());
    if (span == never) return check_.remove();
    const Nanos micros = (earlier_of(span, 86'400'000'000'000) + 999) / 1000;
    timeval delay{};
    delay.tv_sec = static_cast<decltype(delay.tv_sec)>(micros / 1'000'000);
    delay.tv_usec = static_cast<decltype(delay.tv_usec)>(micros % 1'000'000);
    if (!check_.add(&delay)) report_in_next_pass(errno);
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
  }

  event_base* host_;
  LibeventBell bell_;
  LibeventEvent readable_;  // added unless the Link has withdrawn
  LibeventEvent check_;     // a timeout, for lingering and for the Loop's next poll
  int add_error_ = 0;       // the errno of a failed event_add() that is yet to be reported
  LibeventLink* next_idle_ = nullptr;
};

}  // namespace horolog::detail
