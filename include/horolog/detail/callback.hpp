// A type-erased callback in three words. One of up to two pointers that moves without throwing is stored in
// place; any other is allocated once, here. Move-only callables work.
#pragma once

#include <atomic>
#include <concepts>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include <horolog/detail/misuse.hpp>
#include <horolog/time/cadence.hpp>

namespace horolog {

// A callable that can be stored (moved, or copied from an lvalue) and then called with these arguments.
template <class F, class... Arguments>
concept CallableWith =
    std::invocable<std::decay_t<F>&, Arguments...> && std::constructible_from<std::decay_t<F>, F>;

template <class F>
concept CallableWithNoArguments = CallableWith<F>;

template <class F>
concept CallableWithTickOrNothing = CallableWith<F, Tick> || CallableWith<F>;

// Only a callback of the wrong shape converts to these. Deleted overloads take them, so that the first line
// of the compiler's error says what was expected, instead of opening a list of unmet constraints.
struct ExpectedACallbackWithNoArguments {
  template <class F>
    requires(!std::invocable<F&>)
  ExpectedACallbackWithNoArguments(const F& wrong);
};

struct ExpectedACallbackTakingTickOrNothing {
  template <class F>
    requires(!std::invocable<F&> && !std::invocable<F&, Tick>)
  ExpectedACallbackTakingTickOrNothing(const F& wrong);
};

namespace detail {

// Returns its argument, or throws std::invalid_argument for a null pointer or an empty std::function.
template <class F>
F&& checked_callback(F&& callback) {
  bool empty = false;
  if constexpr (std::is_pointer_v<std::remove_reference_t<F>>) {
    empty = callback == nullptr;
  } else if constexpr (requires { callback.operator bool(); }) {
    empty = !callback;
  }
  if (empty) throw_invalid_argument("the callback is empty");
  return std::forward<F>(callback);
}

// What a callback's entry is. An Entry has no bit to spare, so this is kept with the callback's operations.
enum class Kind : unsigned char { timer, wall_timer, ticker, timeout, interval, post };

template <Kind kind>
using KindTag = std::integral_constant<Kind, kind>;

class Callback {
 public:
  Callback() noexcept = default;

  template <Kind kind, class F>
  Callback(KindTag<kind> /*tag*/, F&& function) : operations_(&operations_for<std::decay_t<F>, kind>) {
    using Stored = std::decay_t<F>;
    if constexpr (fits_in_place<Stored>) {
      ::new (storage()) Stored(checked_callback(std::forward<F>(function)));
    } else {
      ::new (storage()) Stored*(new Stored(checked_callback(std::forward<F>(function))));
    }
  }

  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback() { reset(); }

  // Requires that this one is empty and the other is not. Leaves the other empty. Both are empty while the
  // user's move is under way, so that a forked child never finds half of a callback.
  void take_from(Callback& other) noexcept {
    const Operations* const operations = std::exchange(other.operations_, nullptr);
    if (operations->relocate != nullptr) {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      operations->relocate(other.storage(), storage());
      std::atomic_signal_fence(std::memory_order_seq_cst);
    } else {
      std::memcpy(storage(), other.storage(), sizeof storage_);
    }
    operations_ = operations;
  }

  // Becomes empty without running the destructor.
  void abandon() noexcept { operations_ = nullptr; }

  void reset() noexcept {
    const Operations* const operations = std::exchange(operations_, nullptr);
    if (operations != nullptr && operations->destroy != nullptr) operations->destroy(storage());
  }

  [[nodiscard]] bool empty() const noexcept { return operations_ == nullptr; }

  // These require that it is not empty.
  void operator()(const Tick& tick) { operations_->invoke(storage(), tick); }
  [[nodiscard]] Kind kind() const noexcept { return operations_->kind; }
  [[nodiscard]] bool moving_runs_user_code() const noexcept { return operations_->relocate != nullptr; }
  [[nodiscard]] bool destroying_runs_user_code() const noexcept { return operations_->destroy != nullptr; }

 private:
  struct Operations {
    void (*invoke)(void* storage, const Tick& tick);
    void (*relocate)(void* from, void* to) noexcept;  // null: copy the bytes
    void (*destroy)(void* storage) noexcept;          // null: nothing to do
    Kind kind;
  };

  static constexpr std::size_t capacity = 2 * sizeof(void*);

  template <class F>
  static constexpr bool fits_in_place =
      sizeof(F) <= capacity && alignof(F) <= alignof(void*) && std::is_nothrow_move_constructible_v<F>;

  template <class F>
  static F& stored(void* storage) noexcept {
    if constexpr (fits_in_place<F>) {
      return *std::launder(static_cast<F*>(storage));
    } else {
      return **std::launder(static_cast<F**>(storage));
    }
  }

  template <class F, Kind kind>
  static void invoke(void* storage, const Tick& tick) {
    if constexpr ((kind == Kind::ticker || kind == Kind::interval) && std::invocable<F&, Tick>) {
      static_cast<void>(stored<F>(storage)(Tick(tick)));
    } else {
      static_cast<void>(stored<F>(storage)());
    }
  }

  template <class F>
  static void destroy(void* storage) noexcept {
    if constexpr (fits_in_place<F>) {
      stored<F>(storage).~F();
    } else {
      delete &stored<F>(storage);
    }
  }

  template <class F>
  static void relocate(void* from, void* to) noexcept {
    if constexpr (fits_in_place<F>) {
      ::new (to) F(std::move(stored<F>(from)));
      destroy<F>(from);
    }
  }

  template <class F, Kind kind>
  static constexpr Operations operations_for{
      .invoke = invoke<F, kind>,
      .relocate = fits_in_place<F> && !std::is_trivially_copyable_v<F> ? relocate<F> : nullptr,
      .destroy = fits_in_place<F> && std::is_trivially_destructible_v<F> ? nullptr : destroy<F>,
      .kind = kind};

  void* storage() noexcept { return static_cast<void*>(storage_); }

  const Operations* operations_ = nullptr;
  alignas(void*) unsigned char storage_[capacity];
};

}  // namespace detail
}  // namespace horolog
