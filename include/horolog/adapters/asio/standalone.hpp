// AsioDriver for standalone Asio. Its contract is in <horolog/adapters/asio.hpp>.
#pragma once

#include <utility>  // first, because some releases of Asio use it without including it

#include <asio/error.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>

#include <horolog/adapters/asio/driver.hpp>

namespace horolog::detail {

struct StandaloneAsio {
  using Context = ::asio::execution_context;
  using Descriptor = ::asio::posix::stream_descriptor;
  using Executor = Descriptor::executor_type;

  static constexpr auto cancelled = ::asio::error::operation_aborted;

  static Context& context_of(const Executor& on) { return ::asio::query(on, ::asio::execution::context); }
  static void post(const Executor& on, auto handler) { ::asio::post(on, std::move(handler)); }
};

StandaloneAsio flavour_of(FindFlavour, ::asio::io_context&);
StandaloneAsio flavour_of(FindFlavour, const StandaloneAsio::Executor&);

}  // namespace horolog::detail
