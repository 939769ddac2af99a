// Lets one source be compiled for either flavour of Asio.
#pragma once

#include <utility>

#ifdef HOROLOG_TEST_BOOST
#include <boost/asio.hpp>
namespace net = boost::asio;
using ErrorCode = boost::system::error_code;
#define HOROLOG_TEST_HAS_SLOTS (BOOST_ASIO_VERSION >= 101900)
#else
#include <asio.hpp>
namespace net = asio;
using ErrorCode = asio::error_code;
#define HOROLOG_TEST_HAS_SLOTS (ASIO_VERSION >= 101900)
#endif

#include <string>

#include <horolog/adapters/asio.hpp>

#include "support/test.hpp"

namespace horolog::test {

// Records what handlers were given, as "a:ok b:aborted".
struct Log {
  auto handler(const char* name) {
    return [this, name](const ErrorCode& error) {
      const char* const outcome = !error                                   ? ":ok"
                                  : error == net::error::operation_aborted ? ":aborted"
                                                                           : ":failed";
      text += (text.empty() ? "" : " ") + std::string(name) + outcome;
    };
  }

  std::string text;
};

}  // namespace horolog::test
