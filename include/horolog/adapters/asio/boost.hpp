// AsioDriver for Boost.Asio. Its contract is in <horolog/adapters/asio.hpp>.
#pragma once

#include <utility>  // first, because some releases of Asio use it without including it

#include <boost/asio/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include <horolog/adapters/asio/driver.hpp>

namespace horolog::detail {

struct BoostAsio {
  using Context = boost::asio::execution_context;
  using Descriptor = boost::asio::posix::stream_descriptor;
  using Executor = Descriptor::executor_type;

  static constexpr auto cancelled = boost::asio::error::operation_aborted;

  static Context& context_of(const Executor& on) {
    return boost::asio::query(on, boost::asio::execution::context);
  }
  static void post(const Executor& on, auto handler) { boost::asio::post(on, std::move(handler)); }
};

BoostAsio flavour_of(FindFlavour, boost::asio::io_context&);
BoostAsio flavour_of(FindFlavour, const BoostAsio::Executor&);

}  // namespace horolog::detail
