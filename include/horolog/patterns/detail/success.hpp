// How retry() tells from the type of a result whether the attempt has succeeded.
#pragma once

#include <concepts>
#include <exception>
#include <optional>
#include <type_traits>

namespace horolog::detail {

template <class F>
using ResultOf = std::decay_t<std::invoke_result_t<F&>>;

// It tests true on failure. The shape covers the codes and conditions of both the standard library and Boost.
template <class T>
concept ErrorValue = std::same_as<T, std::exception_ptr> || requires(const T& error) {
  error.value();
  error.category();
  error.message();
};

template <class T>
inline constexpr bool is_optional_error = false;
template <ErrorValue T>
inline constexpr bool is_optional_error<std::optional<T>> = true;

// Zero is success for an errno, and failure for a count. A class that converts to a number is no clearer.
template <class T>
concept Number = !std::same_as<T, bool> &&
                 (std::is_arithmetic_v<T> || std::is_enum_v<T> ||
                  (std::convertible_to<T, int> && !requires(T& result) { result.operator bool(); }));

template <class T>
concept AmbiguousStatus = Number<T> || is_optional_error<T>;

template <class T>
concept TellsOfSuccess = !AmbiguousStatus<T> && requires(T& result) { static_cast<bool>(result); };

template <TellsOfSuccess T>
[[nodiscard]] bool succeeded(T& result) {
  return static_cast<bool>(result) != ErrorValue<T>;
}

}  // namespace horolog::detail
