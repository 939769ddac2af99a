// AsioTimer, AsioSim, async_run, asio_executor and AsioDriver for Boost.Asio. Their contracts are in
// <horolog/adapters/asio.hpp>.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#ifdef BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT
#error "horolog needs Asio's standard executors, so do not define BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT"
#endif

#include <utility>  // first, because some releases of Asio use it without including it

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/version.hpp>
#include <boost/system/system_error.hpp>
#if BOOST_ASIO_VERSION >= 101900
#include <boost/asio/associated_cancellation_slot.hpp>
#endif
#if BOOST_ASIO_VERSION >= 103100
#include <boost/asio/cancel_at.hpp>
#endif

#include <horolog/adapters/asio/driver.hpp>
#include <horolog/adapters/detail/asio_simulation.hpp>
#include <horolog/adapters/detail/asio_work.hpp>
#include <horolog/coro/task_handle.hpp>
#include <horolog/executor.hpp>

namespace horolog::detail {

struct BoostAsio {
  using Context = boost::asio::execution_context;
  using Timer = boost::asio::basic_waitable_timer<AsioRealClock>;
  using Executor = ::boost::asio::any_io_executor;
  using WorkGuard = boost::asio::executor_work_guard<Executor>;
#ifdef HOROLOG_LINUX
  using Descriptor = boost::asio::posix::stream_descriptor;
#endif

  static constexpr auto cancelled = boost::asio::error::operation_aborted;

  static Context& context_of(const Executor& on) {
    return boost::asio::query(on, boost::asio::execution::context);
  }
  static void post(const Executor& on, auto handler) { boost::asio::post(on, std::move(handler)); }
};

BoostAsio flavour_of(FindFlavour, boost::asio::io_context&);
BoostAsio flavour_of(FindFlavour, const BoostAsio::Executor&);

}  // namespace horolog::detail

namespace horolog::detail::on_boost_asio {

namespace net = ::boost::asio;
using ErrorCode = ::boost::system::error_code;
using SystemError = ::boost::system::system_error;
using Flavour = BoostAsio;

#define HOROLOG_ASIO_VERSION BOOST_ASIO_VERSION
#if BOOST_ASIO_VERSION < 103300 && !defined(BOOST_ASIO_NO_DEPRECATED)
#define HOROLOG_ASIO_HAS_DEPRECATED
#endif
#include <horolog/adapters/detail/asio_run.inc>
#include <horolog/adapters/detail/asio_service.inc>
#include <horolog/adapters/detail/asio_wait.inc>
// The timer comes after the waits that it starts.
#include <horolog/adapters/detail/asio_timer.inc>
#undef HOROLOG_ASIO_HAS_DEPRECATED
#undef HOROLOG_ASIO_VERSION

}  // namespace horolog::detail::on_boost_asio

// Being a basic_waitable_timer is what lets cancel_after and cancel_at take an AsioTimer.
template <horolog::detail::AsioScale Scale, class Traits, class Executor>
class boost::asio::basic_waitable_timer<horolog::detail::AsioClock<Scale>, Traits, Executor>
    : public horolog::detail::on_boost_asio::WheelTimer<Scale, horolog::detail::AsioClock<Scale>, Traits,
                                                        Executor> {
 public:
  using basic_waitable_timer::WheelTimer::WheelTimer;
};

#if BOOST_ASIO_VERSION >= 103100
namespace boost::asio {
#include <horolog/adapters/detail/asio_cancel_at.inc>
}  // namespace boost::asio
#endif

namespace horolog::inline boost_asio {

using AsioTimer = ::boost::asio::basic_waitable_timer<detail::AsioClock<detail::AsioScale::sim>>;
using AsioSim = detail::on_boost_asio::Simulation;
using detail::on_boost_asio::async_run;  // NOLINT(misc-unused-using-decls): it is for users

[[nodiscard]] inline Executor asio_executor(const ::boost::asio::any_io_executor& on) {
  return detail::make_asio_executor<detail::BoostAsio>(on);
}

}  // namespace horolog::inline boost_asio

#endif
