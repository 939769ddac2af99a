// AsioDriver itself, for either flavour of Asio. Include <horolog/adapters/asio.hpp>, which has its contract.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>

#include <horolog/adapters/link.hpp>

namespace horolog {
namespace detail {

// Each flavour declares flavour_of(FindFlavour, host), whose return type holds the names that it uses.
struct FindFlavour {};

// Disconnects the drivers of a context that is being destroyed, while its other services still exist.
template <class Asio>
class AsioShutdown final : public Asio::Context::service {
 public:
  using Context = typename Asio::Context;

  static inline typename Context::id id;

  explicit AsioShutdown(Context& owner) : Context::service(owner) {}

  void add(Link& link) {
    const std::lock_guard guard(mutex_);
    links_.insert(&link);
  }

  void remove(Link& link) noexcept {
    const std::lock_guard guard(mutex_);
    links_.erase(&link);
  }

 private:
  // No other thread may be using the context by now.
  void shutdown() override {
    while (!links_.empty()) (*links_.begin())->disconnect();
  }

  std::mutex mutex_;  // drivers on different strands share this service
  std::unordered_set<Link*> links_;
};

// Asio counts every wait as work, so there is one only while the Loop has some. Posts go through Asio's own.
template <class Asio>
class AsioLink final : public Link {
 public:
  using Executor = typename Asio::Executor;

  explicit AsioLink(const Executor& executor) : executor_(executor) {}

 private:
  void watch(int descriptor) override {
    readable_.emplace(*executor_, descriptor);
    AsioShutdown<Asio>& shutdown = use_service<AsioShutdown<Asio>>(Asio::context_of(*executor_));
    shutdown.add(*this);
    shutdown_ = &shutdown;
  }

  void unwatch() noexcept override {
    if (shutdown_ != nullptr) shutdown_->remove(*this);
    if (readable_) readable_->release();
    readable_.reset();
    executor_.reset();
  }

  // A cancelled wait is not replaced until its handler has run. So starting and stopping a lone timer over
  // and over costs one system call for each pass of Asio, not one for each start.
  void update() noexcept override {  // NOLINT(bugprone-exception-escape): cancel() throws only if closed
    if (any_pending() && wait_ == Wait::none) {
      wait_ = Wait::outstanding;
      readable_->async_wait(Asio::Descriptor::wait_read,
                            [link = share()](const auto& error) { link->on_wait_over(!error); });
    } else if (!any_pending() && wait_ == Wait::outstanding) {
      wait_ = Wait::cancelled;
      readable_->cancel();
    }
  }

  void on_wait_over(bool readable) {
    wait_ = Wait::none;
    if (readable) {
      poll();
    } else {
      refresh();
    }
  }

  void on_posted() noexcept override {
    if (pass_requested_.exchange(true)) return;
    Asio::post(*executor_, [link = share()] {
      link->pass_requested_.store(false);
      link->poll();
    });
  }

  std::shared_ptr<AsioLink> share() { return std::static_pointer_cast<AsioLink>(shared_from_this()); }

  enum class Wait { none, outstanding, cancelled };

  // Both are empty once disconnected, since they must not outlive the context.
  std::optional<Executor> executor_;
  std::optional<typename Asio::Descriptor> readable_;
  AsioShutdown<Asio>* shutdown_ = nullptr;
  Wait wait_ = Wait::none;
  std::atomic<bool> pass_requested_{false};  // cleared before the turn, so that no post is left behind
};

}  // namespace detail

template <class Host>
concept AsioContextOrExecutor = requires(Host& host) { flavour_of(detail::FindFlavour(), host); };

class AsioDriver {
 public:
  // The host is an io_context, or an executor such as a strand.
  // Throws std::logic_error if the Loop has a driver already, and what Loop::fd() throws.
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
