// AsioTimer, AsioSim, async_run, asio_executor and AsioDriver for standalone Asio. Their contracts are in
// <horolog/adapters/asio.hpp>.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#ifdef ASIO_USE_TS_EXECUTOR_AS_DEFAULT
#error "horolog needs Asio's standard executors, so do not define ASIO_USE_TS_EXECUTOR_AS_DEFAULT"
#endif

#include <utility>  // first, because some releases of Asio use it without including it

#include <asio/any_io_executor.hpp>
#include <asio/associated_allocator.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/dispatch.hpp>
#include <asio/error.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/system_error.hpp>
#include <asio/system_executor.hpp>
#include <asio/version.hpp>
#if ASIO_VERSION >= 101900
#include <asio/associated_cancellation_slot.hpp>
#endif
#if ASIO_VERSION >= 103100
#include <asio/cancel_at.hpp>
#endif

#include <horolog/adapters/asio/driver.hpp>
#include <horolog/adapters/detail/asio_simulation.hpp>
#include <horolog/adapters/detail/asio_work.hpp>
#include <horolog/coro/task_handle.hpp>
#include <horolog/executor.hpp>

namespace horolog::detail {

struct StandaloneAsio {
  using Context = ::asio::execution_context;
  using Timer = ::asio::basic_waitable_timer<AsioRealClock>;
  using Executor = ::asio::any_io_executor;
  using WorkGuard = ::asio::executor_work_guard<Executor>;
#ifdef HOROLOG_LINUX
  using Descriptor = ::asio::posix::stream_descriptor;
#endif

  static constexpr auto cancelled = ::asio::error::operation_aborted;

  static Context& context_of(const Executor& on) { return ::asio::query(on, ::asio::execution::context); }
  static void post(const Executor& on, auto handler) { ::asio::post(on, std::move(handler)); }
};

StandaloneAsio flavour_of(FindFlavour, ::asio::io_context&);
StandaloneAsio flavour_of(FindFlavour, const StandaloneAsio::Executor&);

}  // namespace horolog::detail

namespace horolog::detail::on_standalone_asio {

namespace net = ::asio;
using ErrorCode = ::asio::error_code;
using SystemError = ::asio::system_error;
using Flavour = StandaloneAsio;

#define HOROLOG_ASIO_VERSION ASIO_VERSION
#if ASIO_VERSION < 103300 && !defined(ASIO_NO_DEPRECATED)
#define HOROLOG_ASIO_HAS_DEPRECATED
#endif
#include <horolog/adapters/detail/asio_run.inc>
#include <horolog/adapters/detail/asio_service.inc>
#include <horolog/adapters/detail/asio_wait.inc>
// The timer comes after the waits that it starts.
#include <horolog/adapters/detail/asio_timer.inc>
#undef HOROLOG_ASIO_HAS_DEPRECATED
#undef HOROLOG_ASIO_VERSION

}  // namespace horolog::detail::on_standalone_asio

// Being a basic_waitable_timer is what lets cancel_after and cancel_at take an AsioTimer.
template <horolog::detail::AsioScale Scale, class Traits, class Executor>
class asio::basic_waitable_timer<horolog::detail::AsioClock<Scale>, Traits, Executor>
    : public horolog::detail::on_standalone_asio::WheelTimer<Scale, horolog::detail::AsioClock<Scale>, Traits,
                                                             Executor> {
 public:
  using basic_waitable_timer::WheelTimer::WheelTimer;
};

#if ASIO_VERSION >= 103100
namespace asio {
#include <horolog/adapters/detail/asio_cancel_at.inc>
}  // namespace asio
#endif

namespace horolog::inline standalone_asio {

using AsioTimer = ::asio::basic_waitable_timer<detail::AsioClock<detail::AsioScale::sim>>;
using AsioSim = detail::on_standalone_asio::Simulation;
using detail::on_standalone_asio::async_run;  // NOLINT(misc-unused-using-decls): it is for users

[[nodiscard]] inline Executor asio_executor(const ::asio::any_io_executor& on) {
  return detail::make_asio_executor<detail::StandaloneAsio>(on);
}

}  // namespace horolog::inline standalone_asio

#endif
