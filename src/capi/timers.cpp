// Timers and tickers that live in the caller's memory.
//
// The struct's first member holds the struct's own address while the C++ object exists, and null otherwise.
// The object takes the rest. Only init and destroy write that member, so any thread may read it.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <type_traits>

#include <horolog/ticker.hpp>
#include <horolog/timer.hpp>

#include "capi/convert.hpp"

namespace capi = horolog::capi;

namespace horolog::capi {
namespace {

template <class Struct>
using ObjectIn = std::conditional_t<std::is_same_v<Struct, horolog_timer>, Timer, Ticker>;

template <class Struct>
void* room_in(const Struct* memory) noexcept {
  constexpr std::size_t offset = offsetof(Struct, private_words);
  static_assert(offset + sizeof(ObjectIn<Struct>) <= sizeof(Struct));
  static_assert(alignof(Struct) % alignof(ObjectIn<Struct>) == 0 && offset % alignof(ObjectIn<Struct>) == 0);
  return reinterpret_cast<std::byte*>(const_cast<Struct*>(memory)) + offset;
}

template <class Struct>
ObjectIn<Struct>* object_in(const Struct* memory) noexcept {
  return std::launder(static_cast<ObjectIn<Struct>*>(room_in(memory)));
}

// Null if it is inert. The scheduler still points at the old place of one that has moved, so to go on would
// break the promise that a stopped timer does not fire.
template <class Struct>
ObjectIn<Struct>* find(const Struct* memory) noexcept {
  if (memory->private_self == memory) return object_in(memory);
  if (memory->private_self == nullptr) return nullptr;
  std::fputs("horolog: this timer or ticker has been moved or copied, or was never initialised\n", stderr);
  std::abort();
}

template <class Struct>
ObjectIn<Struct>& startable(Struct* memory) {
  if (required(memory, "the timer or ticker is null")->private_self != memory) {
    detail::throw_logic_error(
        memory->private_self == nullptr
            ? "this timer or ticker is not initialised"
            : "this timer or ticker has been moved or copied, or was never initialised");
  }
  return *object_in(memory);
}

// construct(room) makes the object.
template <class Struct, class Construct>
horolog_status init(Struct* memory, Construct construct) noexcept {
  return status_of([&] {
    required(memory, "the timer or ticker is null")->private_self = nullptr;
    construct(room_in(memory));
    memory->private_self = memory;
  });
}

// The mark goes last, because the callback that the destructor waits for may still use its timer.
template <class Struct>
void destroy(Struct* memory) noexcept {
  using Object = ObjectIn<Struct>;
  if (Object* const object = memory != nullptr ? find(memory) : nullptr) {
    object->~Object();
    memory->private_self = nullptr;
  }
}

bool stop(const auto* memory) noexcept {
  auto* const object = find(memory);
  return object != nullptr && object->stop();
}

bool stop_and_wait(const auto* memory) noexcept {
  auto* const object = find(memory);
  return object != nullptr && object->stop_and_wait();
}

void set_referenced(const auto* memory, bool referenced) noexcept {
  if (auto* const object = find(memory)) referenced ? object->ref() : object->unref();
}

bool pending(const auto* memory) noexcept {
  const auto* const object = find(memory);
  return object != nullptr && object->pending();
}

horolog_nanos deadline(const auto* memory) noexcept {
  const auto* const object = find(memory);
  return object != nullptr ? nanos_or_never(object->deadline()) : HOROLOG_NEVER;
}

horolog_nanos remaining(const auto* memory) noexcept {
  const auto* const object = find(memory);
  return object != nullptr ? nanos_or_never(object->remaining()) : HOROLOG_NEVER;
}

Missed policy_of(horolog_missed policy) {
  return choose(policy, std::array{Missed::skip, Missed::burst, Missed::delay},
                "the policy is not a HOROLOG_MISSED_ constant");
}

}  // namespace
}  // namespace horolog::capi

horolog_status horolog_timer_init(horolog_timer* timer, horolog_scheduler* scheduler,
                                  horolog_callback callback, void* data) noexcept {
  return capi::init(timer, [&](void* room) {
    ::new (room) horolog::Timer(capi::checked_scheduler(scheduler), capi::callable_of(callback, data));
  });
}

horolog_status horolog_timer_start(horolog_timer* timer, horolog_nanos delay, bool* replaced) noexcept {
  return capi::status_of(replaced, [&] { return capi::startable(timer).start(capi::span_of(delay)); });
}

horolog_status horolog_timer_start_at(horolog_timer* timer, horolog_nanos deadline, bool* replaced) noexcept {
  return capi::status_of(replaced,
                         [&] { return capi::startable(timer).start_at(horolog::to_time_point(deadline)); });
}

horolog_status horolog_timer_start_with_slack(horolog_timer* timer, horolog_nanos delay, horolog_nanos slack,
                                              bool* replaced) noexcept {
  return capi::status_of(replaced, [&] {
    return capi::startable(timer).start(capi::span_of(delay), horolog::Slack{capi::span_of(slack)});
  });
}

void horolog_timer_destroy(horolog_timer* timer) noexcept { capi::destroy(timer); }

bool horolog_timer_stop(horolog_timer* timer) noexcept { return capi::stop(timer); }

bool horolog_timer_stop_and_wait(horolog_timer* timer) noexcept { return capi::stop_and_wait(timer); }

void horolog_timer_unref(horolog_timer* timer) noexcept { capi::set_referenced(timer, false); }

void horolog_timer_ref(horolog_timer* timer) noexcept { capi::set_referenced(timer, true); }

bool horolog_timer_pending(const horolog_timer* timer) noexcept { return capi::pending(timer); }

horolog_nanos horolog_timer_deadline(const horolog_timer* timer) noexcept { return capi::deadline(timer); }

horolog_nanos horolog_timer_remaining(const horolog_timer* timer) noexcept { return capi::remaining(timer); }

horolog_status horolog_ticker_init(horolog_ticker* ticker, horolog_scheduler* scheduler,
                                   horolog_tick_callback callback, void* data,
                                   horolog_missed policy) noexcept {
  return capi::init(ticker, [&](void* room) {
    ::new (room) horolog::Ticker(capi::checked_scheduler(scheduler), capi::callable_of(callback, data),
                                 capi::policy_of(policy));
  });
}

horolog_status horolog_ticker_start(horolog_ticker* ticker, horolog_nanos period, bool* replaced) noexcept {
  return capi::status_of(replaced, [&] { return capi::startable(ticker).start(capi::span_of(period)); });
}

horolog_status horolog_ticker_start_at(horolog_ticker* ticker, horolog_nanos first, horolog_nanos period,
                                       bool* replaced) noexcept {
  return capi::status_of(replaced, [&] {
    return capi::startable(ticker).start_at(horolog::to_time_point(first), capi::span_of(period));
  });
}

void horolog_ticker_destroy(horolog_ticker* ticker) noexcept { capi::destroy(ticker); }

bool horolog_ticker_stop(horolog_ticker* ticker) noexcept { return capi::stop(ticker); }

bool horolog_ticker_stop_and_wait(horolog_ticker* ticker) noexcept { return capi::stop_and_wait(ticker); }

void horolog_ticker_unref(horolog_ticker* ticker) noexcept { capi::set_referenced(ticker, false); }

void horolog_ticker_ref(horolog_ticker* ticker) noexcept { capi::set_referenced(ticker, true); }

bool horolog_ticker_pending(const horolog_ticker* ticker) noexcept { return capi::pending(ticker); }

horolog_nanos horolog_ticker_deadline(const horolog_ticker* ticker) noexcept {
  return capi::deadline(ticker);
}

horolog_nanos horolog_ticker_remaining(const horolog_ticker* ticker) noexcept {
  return capi::remaining(ticker);
}
