// Runs a Loop inside Asio: while an AsioDriver lives, io_context::run() runs the Loop's callbacks.
// Flavour:  Boost.Asio if that has been included before this header, or is the only one installed; otherwise
//           standalone Asio. To choose, or to have both, include <horolog/adapters/asio/boost.hpp> or
//           <horolog/adapters/asio/standalone.hpp> instead.
// Liveness: pending timers and posts are work, as a steady_timer's async_wait is: run() goes on while there
//           are any, and returns once the last has fired or been stopped.
// Threads:  the Loop, its timers and the driver belong to the thread that calls run(). If several do, pass a
//           strand instead of the io_context, and use them on that strand. Any thread may post.
// Errors:   an exception from a callback leaves run(), as one from a handler does. Call run() again to go on.
//           If Asio's wait for the Loop fails, run() throws std::system_error; the next run() tries again.
//           If Asio has no memory for the driver's own handler, the program ends.
//           With -fno-exceptions, standalone Asio itself may need ASIO_NO_EXCEPTIONS.
// Lifetime: destroy the driver, the Loop and the io_context in any order, the first two also from a callback.
//           Timers outlast the driver.
// Fork:     call io_context::notify_fork(), as ever.
//
//   asio::io_context io;
//   horolog::Loop loop;
//   horolog::AsioDriver driver(loop, io);
//   loop.set_timeout(1s, [] { std::puts("done"); });
//   io.run();
#pragma once

#if defined(BOOST_ASIO_DETAIL_CONFIG_HPP) || !__has_include(<asio/io_context.hpp>)
#include <horolog/adapters/asio/boost.hpp>
#endif

#if defined(ASIO_DETAIL_CONFIG_HPP) || !defined(BOOST_ASIO_DETAIL_CONFIG_HPP)
#include <horolog/adapters/asio/standalone.hpp>
#endif
