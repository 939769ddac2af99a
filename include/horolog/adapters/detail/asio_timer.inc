// The body of AsioTimer, and of a replaced steady_timer. Each is a specialisation of basic_waitable_timer that
// derives from this. The contract is in <horolog/adapters/asio.hpp>, and the members are steady_timer's.
// It is included once for each flavour of Asio, in a namespace that names `net` and `ErrorCode`.

// The executor inside, if it has that type. Older releases of Asio leave the check of the type to the caller.
template <class Target>
const Target* target_of([[maybe_unused]] const net::any_io_executor& executor) noexcept {
#if defined(__cpp_rtti) && !defined(ASIO_NO_TYPEID) && !defined(BOOST_ASIO_NO_TYPEID)
  if (executor.target_type() == typeid(Target)) return executor.template target<Target>();
#endif
  return nullptr;
}

// The io_context that an executor is simply the executor of. Null for any other, such as a strand. The
// executor of a composed operation is the kind that counts as work.
template <class IoExecutor>
net::io_context* plain_context_of(const IoExecutor& executor) noexcept {
  using Plain = net::io_context::executor_type;
  if constexpr (std::is_same_v<IoExecutor, Plain> || std::is_same_v<IoExecutor, PlainWork>) {
    return &net::query(executor, net::execution::context);
  } else if constexpr (std::is_same_v<IoExecutor, net::any_io_executor>) {
    if (const auto* const plain = target_of<Plain>(executor)) return plain_context_of(*plain);
    if (const auto* const work = target_of<PlainWork>(executor)) return plain_context_of(*work);
  }
  return nullptr;
}

// Whether the two are one executor, although their types may differ or only one may count as work. The
// conversions at the end can allocate, so the usual cases come first.
template <class IoExecutor, class HandlerExecutor>
bool is_same_executor(const IoExecutor& io, const HandlerExecutor& of_handler) {
  using Any = net::any_io_executor;
  if constexpr (std::is_same_v<IoExecutor, HandlerExecutor>) {
    if (io == of_handler) return true;
  } else if constexpr (std::is_same_v<IoExecutor, Any>) {
    if (const auto* const target = target_of<HandlerExecutor>(io)) return *target == of_handler;
  }
  if constexpr (std::is_convertible_v<IoExecutor, Any> && std::is_convertible_v<HandlerExecutor, Any>) {
    const auto untracked = [](const Any& any) {
      return net::prefer(any, net::execution::outstanding_work.untracked);
    };
    return untracked(io) == untracked(of_handler);
  } else {
    return false;
  }
}

template <AsioScale Scale, class Clock, class Traits, class IoExecutor>
class WheelTimer {
  template <class Other>
  using On = WheelTimer<Scale, Clock, Traits, Other>;

  // Its type lets a comparison with a reading of the real clock come out right.
  using Expiry = std::conditional_t<Scale == AsioScale::sim, typename AsioClock<Scale>::time_point,
                                    ScaledTime<Scale, TimePoint::duration>>;

  template <class Context>
  static constexpr bool is_context = std::is_convertible_v<Context&, net::execution_context&>;

  struct Initiation {
    using executor_type = IoExecutor;

    [[nodiscard]] const executor_type& get_executor() const noexcept { return timer->executor_; }

    template <class Handler>
    void operator()(Handler&& given) const {
      std::decay_t<Handler> handler(std::forward<Handler>(given));
      timer->start_wait(handler);
    }

    WheelTimer* timer;
  };

 public:
  using executor_type = IoExecutor;
  using clock_type = AsioClock<Scale>;
  using duration = typename clock_type::duration;
  using time_point = typename clock_type::time_point;
  using traits_type = Traits;

  template <class Other>
  struct rebind_executor {
    using other = net::basic_waitable_timer<Clock, Traits, Other>;
  };

  explicit WheelTimer(const executor_type& executor)
      : wheel_(WheelService::wheel_of(*context_if_any(executor)).get()),
        plain_context_(plain_context_of(executor)),
        executor_(executor) {}
  WheelTimer(const executor_type& executor, AsioExpiry time) : WheelTimer(executor) { expires_at(time); }
  WheelTimer(const executor_type& executor, Duration span) : WheelTimer(executor) { expires_after(span); }

  template <class Context>
    requires is_context<Context>
  explicit WheelTimer(Context& context) : WheelTimer(executor_type(context.get_executor())) {}

  template <class Context>
    requires is_context<Context>
  WheelTimer(Context& context, AsioExpiry time) : WheelTimer(executor_type(context.get_executor()), time) {}

  template <class Context>
    requires is_context<Context>
  WheelTimer(Context& context, Duration span) : WheelTimer(executor_type(context.get_executor()), span) {}

  // The waits move too. What is left behind is as a new timer on the same executor.
  WheelTimer(WheelTimer&& other) noexcept : WheelTimer(other, other.executor_) {}

  template <std::convertible_to<IoExecutor> Other>
  WheelTimer(On<Other>&& other) : WheelTimer(other, executor_type(other.executor_)) {}

  WheelTimer& operator=(WheelTimer&& other) noexcept {
    if (this == &other) return *this;
    cancel();
    wheel_ = other.wheel_;
    plain_context_ = other.plain_context_;
    std::destroy_at(&executor_);  // not every executor can be assigned
    std::construct_at(&executor_, other.executor_);
    wheel_->move(other.node_, node_);
    return *this;
  }

  ~WheelTimer() { cancel(); }

  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_; }

  // Each of these four returns how many waits it cancelled.
  std::size_t cancel() noexcept { return wheel_->cancel(node_); }
  std::size_t cancel_one() noexcept { return wheel_->cancel(node_, 1); }
  std::size_t expires_at(AsioExpiry time) { return wheel_->expire_at(node_, time, Scale); }
  std::size_t expires_after(Duration span) noexcept { return wheel_->expire_after(node_, span.nanos()); }

  [[nodiscard]] Expiry expiry() const noexcept {
    return Expiry(
        duration(Scale == AsioScale::sim ? wheel_->expiry_of(node_) : wheel_->expiry_of(node_, Scale)));
  }

  void wait() { wheel_->sleep_until(wheel_->expiry_of(node_)); }
  void wait(ErrorCode& error) { without_error(error).wait(); }

  template <class Token = typename net::default_completion_token<executor_type>::type>
  auto async_wait(Token&& token = typename net::default_completion_token<executor_type>::type()) {
    return net::async_initiate<Token, void(ErrorCode)>(Initiation{this}, token);
  }

  // Asio has deprecated the rest, but programs for its older releases use them. The first two go where
  // Asio's have gone, because &Timer::cancel can be bound only if it has no overload.
#ifdef HOROLOG_ASIO_HAS_DEPRECATED
  std::size_t cancel(ErrorCode& error) noexcept { return without_error(error).cancel(); }
  std::size_t cancel_one(ErrorCode& error) noexcept { return without_error(error).cancel_one(); }
#endif
  [[nodiscard]] Expiry expires_at() const noexcept { return expiry(); }
  std::size_t expires_at(AsioExpiry time, ErrorCode& error) { return without_error(error).expires_at(time); }
  [[nodiscard]] duration expires_from_now() const noexcept {
    return duration(saturating_sub(wheel_->expiry_of(node_), wheel_->now()));
  }
  std::size_t expires_from_now(Duration span) noexcept { return expires_after(span); }
  std::size_t expires_from_now(Duration span, ErrorCode& error) noexcept {
    return without_error(error).expires_after(span);
  }

 private:
  template <AsioScale, class, class, class>
  friend class WheelTimer;

  template <class Other>
  WheelTimer(On<Other>& other, const executor_type& executor) noexcept
      : wheel_(other.wheel_), plain_context_(other.plain_context_), executor_(executor) {
    wheel_->move(other.node_, node_);
  }

  WheelTimer& without_error(ErrorCode& error) noexcept {
    error = ErrorCode();
    return *this;
  }

  template <class Handler>
  void start_wait(Handler& handler) {
    // A handler that names no executor gives back the candidate, whichever that is.
    constexpr bool has_own_executor =
        !std::is_same_v<net::associated_executor_t<Handler, net::system_executor>, net::system_executor> ||
        !std::is_same_v<net::associated_executor_t<Handler, executor_type>, executor_type>;
    if constexpr (has_own_executor) {
      const net::associated_executor_t<Handler, executor_type> of_handler =
          net::get_associated_executor(handler, executor_);
      start_wait_on(of_handler, handler);
    } else {
      start_wait_on(executor_, handler);
    }
  }

  template <class HandlerExecutor, class Handler>
  void start_wait_on(const HandlerExecutor& of_handler, Handler& handler) {
    const bool is_ours = static_cast<const void*>(&of_handler) == &executor_;
    if (plain_context_ != nullptr && (is_ours || plain_context_of(of_handler) == plain_context_))
      return Wait<Handler, DirectRoute>::start(*wheel_, node_, handler, *plain_context_);
    if constexpr (std::is_same_v<HandlerExecutor, net::any_io_executor> &&
                  std::is_same_v<executor_type, net::any_io_executor>) {
      if (is_ours || of_handler == executor_)
        return Wait<Handler, SameExecutorRoute>::start(*wheel_, node_, handler, executor_);
    }
    const bool goes_through_io = plain_context_ != nullptr || is_same_executor(executor_, of_handler);
    Wait<Handler, GeneralRoute<executor_type, HandlerExecutor>>::start(*wheel_, node_, handler, executor_,
                                                                       of_handler, goes_through_io);
  }

  AsioNode node_;
  AsioWheel* wheel_;
  net::io_context* plain_context_;
  executor_type executor_;
};
