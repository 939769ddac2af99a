// Waits for the first of several things to happen.
// Choice:  exactly one case is committed. The others take and give nothing, so no message is lost.
// Threads: thread-safe. The handler runs on the calling thread, with no lock held.
// Errors:  timers of different schedulers in one select throw std::invalid_argument.
// Cost:    no allocation.
//
//   chan::select(chan::on(jobs, [](std::optional<Job> job) { ... }),
//                chan::on(chan::after(10s), [](TimePoint) { ... }),
//                chan::on(stop_token, [] { ... }));
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <horolog/chan/channel.hpp>
#include <horolog/chan/detail/case.hpp>
#include <horolog/chan/timer.hpp>
#include <horolog/deadline_token.hpp>

namespace horolog::chan {

template <class Handler, class Argument>
concept CallableWithThisOrNothing = CallableWith<Handler, Argument> || CallableWith<Handler>;

namespace detail {

template <class Handler, class Argument>
void call_with_this_or_nothing(Handler& handler, Argument argument) {
  if constexpr (std::invocable<Handler&, Argument>) {
    static_cast<void>(handler(std::move(argument)));
  } else {
    static_cast<void>(handler());
  }
}

// Holds a value in a base class, so that it exists before the base that refers to it.
template <class Value>
struct Holder {
  Value held;
};

template <class Handler>
std::decay_t<Handler> checked(Handler&& handler) {
  return horolog::detail::checked_callback(std::forward<Handler>(handler));
}

}  // namespace detail

// The cases. Make them with on(), on_send() and otherwise().

template <class T, class Handler>
class ReceiveCase final : detail::Holder<std::optional<T>>, public Channel<T>::Receive {
 public:
  ReceiveCase(Channel<T>& from, Handler handler)
      : detail::Holder<std::optional<T>>{},
        Channel<T>::Receive(from, this->held),
        handler_(std::move(handler)) {}

  void handle() override {
    std::optional<T> received(std::move(this->held));
    this->held.reset();
    static_cast<void>(handler_(std::move(received)));
  }

 private:
  Handler handler_;
};

// Value is T, or T& for a value that stays with the caller unless it is sent.
template <class T, class Value, class Handler>
class SendCase final : detail::Holder<Value>, public Channel<T>::Send {
 public:
  static constexpr bool single_use = !std::is_trivially_copyable_v<T>;

  SendCase(Channel<T>& to, Value message, Handler handler)
      : detail::Holder<Value>{std::forward<Value>(message)},
        Channel<T>::Send(to, this->held),
        handler_(std::move(handler)) {}

  void handle() override { detail::call_with_this_or_nothing(handler_, this->sent); }

 private:
  Handler handler_;
};

// Source is a TimeSource&, or a TimeSource that has taken over from a temporary.
template <class Source, class Handler>
class TimeCase final : detail::Holder<Source>, public detail::TimeSource::Receive {
 public:
  TimeCase(Source&& source, Handler handler)
      : detail::Holder<Source>{std::forward<Source>(source)},
        Receive(this->held),
        handler_(std::move(handler)) {}

  void handle() override { detail::call_with_this_or_nothing(handler_, due); }

 private:
  Handler handler_;
};

template <class Handler>
class StopCase final : public detail::Case {
 public:
  StopCase(DeadlineToken token, Handler handler) : token_(std::move(token)), handler_(std::move(handler)) {
    timeline = token_.timeline();
    takes_any_clock = true;
  }

  bool try_commit() noexcept override { return token_.stop_requested(); }
  [[nodiscard]] Nanos deadline_on(const Timeline& clock) const noexcept override {
    return token_.limit_on(clock);
  }
  void begin_waiting() noexcept override { on_stop_.emplace(token_, Unpark{parker}); }
  void end_waiting() noexcept override { on_stop_.reset(); }
  void handle() override { static_cast<void>(handler_()); }

 private:
  // It takes no lock, so waiting for it under the cases' locks is safe.
  struct Unpark {
    wake::Parker* parker;
    void operator()() const noexcept { parker->unpark(); }
  };

  DeadlineToken token_;
  std::optional<std::stop_callback<Unpark>> on_stop_;
  Handler handler_;
};

template <class Handler>
class FallbackCase final : public detail::Case {
 public:
  static constexpr bool falls_back = true;

  explicit FallbackCase(Handler handler) : handler_(std::move(handler)) { is_fallback = true; }

  bool try_commit() noexcept override { return false; }
  void begin_waiting() noexcept override {}
  void handle() override { static_cast<void>(handler_()); }

 private:
  Handler handler_;
};

// Ready when there is a value, or when the channel is closed and drained: the handler then gets an empty one.
template <class T, CallableWith<std::optional<T>> Handler>
[[nodiscard]] ReceiveCase<T, std::decay_t<Handler>> on(Channel<T>& channel, Handler&& handler) {
  return {channel, detail::checked(std::forward<Handler>(handler))};
}

// Chosen only for a handler of the wrong shape, so that the compiler's first line says what was expected.
template <class T>
struct ExpectedAHandlerTakingAnOptional {
  template <class Handler>
    requires(!std::invocable<Handler&, std::optional<T>>)
  ExpectedAHandlerTakingAnOptional(const Handler& wrong);
};

template <class T>
void on(Channel<T>&, std::type_identity_t<ExpectedAHandlerTakingAnOptional<T>>) = delete;

// For a Timer or a Ticker. The handler may take the time at which it was due.
// The source is deduced so that a generic handler for a channel is never tried with a TimePoint.
template <class Source, class Handler>
  requires std::derived_from<std::remove_reference_t<Source>, detail::TimeSource> &&
           CallableWithThisOrNothing<Handler, TimePoint>
[[nodiscard]] auto on(Source&& timer, Handler&& handler) {
  using Held = std::conditional_t<std::is_reference_v<Source>, detail::TimeSource&, detail::TimeSource>;
  return TimeCase<Held, std::decay_t<Handler>>(std::forward<Source>(timer),
                                               detail::checked(std::forward<Handler>(handler)));
}

// Ready from the moment a stop is requested, or its deadline has come.
template <CallableWithNoArguments Handler>
[[nodiscard]] StopCase<std::decay_t<Handler>> on(DeadlineToken token, Handler&& handler) {
  return {std::move(token), detail::checked(std::forward<Handler>(handler))};
}

// Ready when the value can be sent, or when the channel is closed; the handler may take whether it was sent.
// std::move(x) is moved from only if it is sent, so x survives a select that chooses another case.
template <class T, std::convertible_to<T> Value = T, CallableWithThisOrNothing<bool> Handler>
[[nodiscard]] auto on_send(Channel<T>& channel, Value&& value, Handler&& handler) {
  using Stored = std::decay_t<Handler>;
  if constexpr (std::is_same_v<Value, T> && !std::is_trivially_copyable_v<T>) {
    return SendCase<T, T&, Stored>(channel, value, detail::checked(std::forward<Handler>(handler)));
  } else {
    return SendCase<T, T, Stored>(channel, static_cast<T>(std::forward<Value>(value)),
                                  detail::checked(std::forward<Handler>(handler)));
  }
}

// Chosen if no other case is ready, so that select does not block.
template <CallableWithNoArguments Handler>
[[nodiscard]] FallbackCase<std::decay_t<Handler>> otherwise(Handler&& handler) {
  return FallbackCase<std::decay_t<Handler>>(detail::checked(std::forward<Handler>(handler)));
}

template <class C>
concept SelectCase = std::derived_from<std::remove_reference_t<C>, detail::Case>;

namespace detail {

template <class C>
concept Fallback = std::remove_reference_t<C>::falls_back;

template <class C>
concept WronglyKept = std::is_lvalue_reference_v<C> && std::remove_reference_t<C>::single_use;

template <class... Cases>
std::size_t choose(Preference preference, Cases&&... cases) {
  static_assert(sizeof...(Cases) > 0, "select needs at least one case");
  static_assert((int{Fallback<Cases>} + ... + 0) <= 1, "select takes at most one otherwise()");
  static_assert(!(WronglyKept<Cases> || ...),
                "write on_send() inside select(): its value is used up, or borrowed");
  const std::array<Case*, sizeof...(Cases)> written{&cases...};
  std::array order = written;
  std::array<Mutex*, sizeof...(Cases)> locks;
  const Case& chosen = commit_one(order, locks, preference);
  std::size_t index = 0;
  while (written[index] != &chosen) ++index;
  return index;
}

}  // namespace detail

// Blocks until a case is ready, commits it, runs its handler and returns its index.
// Among several that are ready, each is equally likely.
template <SelectCase... Cases>
std::size_t select(Cases&&... cases) {
  return detail::choose(detail::Preference::fair, std::forward<Cases>(cases)...);
}

// The same, but the first ready case in the order written wins: put shutdown ahead of a backlog.
template <SelectCase... Cases>
std::size_t select_first(Cases&&... cases) {
  return detail::choose(detail::Preference::as_written, std::forward<Cases>(cases)...);
}

}  // namespace horolog::chan
