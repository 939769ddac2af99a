// AsioDriver itself, for either flavour of Asio. Include <horolog/adapters/asio.hpp>, which has its contract.
#pragma once

#include <horolog/detail/language.hpp>
#ifdef HOROLOG_CXX20

#include <memory>

#include <horolog/adapters/detail/asio_link.hpp>

namespace horolog {

template <class Host>
concept AsioContextOrExecutor = requires(Host& host) { flavour_of(detail::FindFlavour(), host); };

class AsioDriver {
 public:
  // The host is an io_context, or an executor such as a strand.
  // Throws std::logic_error if the Loop has a driver already, and std::system_error if the host refuses.
  template <AsioContextOrExecutor Host>
  AsioDriver(Loop& loop, Host&& host) : connection_(loop, link_to(host)) {}

 private:
  template <class Host>
  static std::shared_ptr<detail::Link> link_to(Host& host) {
    using AsioLink = detail::AsioLink<decltype(flavour_of(detail::FindFlavour(), host))>;
    if constexpr (requires { host.get_executor(); }) {
      return std::make_shared<AsioLink>(host.get_executor());
    } else {
      return std::make_shared<AsioLink>(host);
    }
  }

  detail::Connection connection_;
};

}  // namespace horolog

#endif
