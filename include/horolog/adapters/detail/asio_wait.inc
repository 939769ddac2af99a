// One async_wait of an AsioTimer: its memory, its cancellation slot, and the way to its handler.
// It is included once for each flavour of Asio, in a namespace that names `net` and `ErrorCode`.

// Lends out room that a wait has set aside, so that posting its completion allocates nothing and cannot fail.
template <class T>
struct RoomAllocator {
  using value_type = T;
  static constexpr std::size_t room_size = 48;

  explicit RoomAllocator(void* its_room) noexcept : room(its_room) {}
  template <class Other>
  RoomAllocator(const RoomAllocator<Other>& other) noexcept : room(other.room) {}

  T* allocate(std::size_t count) {
    return fits(count) ? static_cast<T*>(room) : std::allocator<T>().allocate(count);
  }

  void deallocate(T* memory, std::size_t count) noexcept {
    if (!fits(count)) std::allocator<T>().deallocate(memory, count);
  }

  static constexpr bool fits(std::size_t count) noexcept {
    return count * sizeof(T) <= room_size && alignof(T) <= alignof(void*);
  }

  bool operator==(const RoomAllocator&) const noexcept = default;

  void* room;
};

inline auto work_for(net::io_context& context) noexcept {
  return net::require(context.get_executor(), net::execution::outstanding_work.tracked);
}

using PlainWork = decltype(work_for(std::declval<net::io_context&>()));

// A route is the way from a wait to its handler. It counts as the context's work for as long as it lives.

// The route to a handler that runs on the io_context itself, as most do.
class DirectRoute {
 public:
  static constexpr bool is_direct = true;

  explicit DirectRoute(net::io_context& context) noexcept : work_(work_for(context)) {}

  template <class Function>
  void post(Function function) {
    struct InRoom : Function {
      using allocator_type = RoomAllocator<void>;
      [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type(room); }
      void* room;
    };
    net::post(net::query(work_, net::execution::context).get_executor(), InRoom{std::move(function), room_});
  }

  [[nodiscard]] auto take_last_leg() noexcept {
    return [](auto call) { call(); };
  }

 private:
  PlainWork work_;
  alignas(void*) unsigned char room_[RoomAllocator<char>::room_size];
};

// The route to a handler that runs on its timer's executor, such as a strand. Each copy of that executor costs
// an atomic count, so this makes as few as it can.
class SameExecutorRoute {
 public:
  static constexpr bool is_direct = false;

  explicit SameExecutorRoute(const net::any_io_executor& executor)
      : work_(net::prefer(executor, net::execution::outstanding_work.tracked)) {}

  // require() makes a copy, which matters because another thread may end the wait before this has returned.
  template <class Function>
  void post(Function function) {
    was_posted_ = true;
    net::require(work_, net::execution::blocking.never).execute(std::move(function));
  }

  [[nodiscard]] auto take_last_leg() noexcept {
    return [work = std::move(work_), has_arrived = was_posted_](auto call) {
      if (has_arrived) return call();
      net::dispatch(work, std::move(call));
    };
  }

 private:
  net::any_io_executor work_;
  bool was_posted_ = false;
};

// The route through the timer's context to the handler's own executor, which is also kept from running out of work.
template <class IoExecutor, class HandlerExecutor>
class GeneralRoute {
 public:
  static constexpr bool is_direct = false;

  GeneralRoute(const IoExecutor& io, const HandlerExecutor& of_handler, bool goes_through_io)
      : io_work_(io), work_(of_handler), goes_through_io_(goes_through_io) {}

  // From a copy, for the same reason. A handler that is bound elsewhere must not wait for the timer's strand. Asio has
  // no call that posts to the context behind any executor, but that is where a cancelled wait goes.
  template <class Function>
  void post(Function function) {
    const IoExecutor io = io_work_.get_executor();
    if (goes_through_io_) return static_cast<void>(net::post(io, std::move(function)));
    TimerOnTheSpot(OnTheSpot{context_if_any(io)}, TimePoint::max())
        .async_wait([call = std::move(function)](const ErrorCode& /*error*/) mutable { call(); });
  }

  [[nodiscard]] auto take_last_leg() noexcept {
    return [work = std::move(work_)](auto call) { net::dispatch(work.get_executor(), std::move(call)); };
  }

 private:
  net::executor_work_guard<IoExecutor> io_work_;
  net::executor_work_guard<HandlerExecutor> work_;
  bool goes_through_io_;
};

// A handler with its argument.
template <class Handler>
struct Call {
  using allocator_type = net::associated_allocator_t<Handler>;

  [[nodiscard]] allocator_type get_allocator() const noexcept {
    return net::get_associated_allocator(handler);
  }
  void operator()() { std::move(handler)(static_cast<const ErrorCode&>(error)); }
  void operator()() const { handler(error); }  // for a hook that takes its function as const

  Handler handler;
  ErrorCode error;
};

// Before version 1.29, Asio makes the call through the handler's hook, if it has one. That is how strand.wrap()
// covers the steps of a composed operation.
template <class Handler>
struct HookedCall : Call<Handler> {
  void operator()() {
    Call<Handler>& call = *this;
    if constexpr (HOROLOG_ASIO_VERSION < 102900 &&
                  requires { asio_handler_invoke(call, std::addressof(call.handler)); }) {
      asio_handler_invoke(call, std::addressof(call.handler));
    } else {
      call();
    }
  }
};

#if HOROLOG_ASIO_VERSION >= 101900
// What a wait puts in its handler's cancellation slot. That may outlive the context, but not the link.
class Canceller : public AsioCancelLink {
 public:
  explicit Canceller(AsioWheel& wheel) noexcept : wheel_(wheel) {}

  ~Canceller() {
    if (is_linked()) wheel_.unlink(*this);
  }

  void operator()(net::cancellation_type type) noexcept {
    using enum net::cancellation_type;
    if ((type & (terminal | partial | total)) != none && is_linked()) wheel_.cancel(*this);
  }

 private:
  [[nodiscard]] bool is_linked() const noexcept { return wait.load(std::memory_order_acquire) != nullptr; }

  AsioWheel& wheel_;
};

AsioCancelLink* link_cancellation_slot(const auto& handler, AsioWheel& wheel) {
  auto slot = net::get_associated_cancellation_slot(handler);
  return slot.is_connected() ? &slot.template emplace<Canceller>(wheel) : nullptr;
}
#else
AsioCancelLink* link_cancellation_slot(const auto& /*handler*/, AsioWheel& /*wheel*/) { return nullptr; }
#endif

template <class Handler, class Route>
class Wait final : public AsioWait {
 public:
  template <class... RouteArguments>
  static void start(AsioWheel& wheel, AsioNode& node, Handler& handler, RouteArguments&&... route) {
    AsioCancelLink* const cancel_link = link_cancellation_slot(handler, wheel);
    Memory memory(handler);
    Wait* const made = ::new (memory.get()) Wait(handler, route...);
    memory.release();
    Owner owner(made);
    wheel.add(node, *made, cancel_link);
    static_cast<void>(owner.release());
  }

 private:
  using Allocator =
      typename std::allocator_traits<net::associated_allocator_t<Handler>>::template rebind_alloc<Wait>;

  // The room for a wait, from its handler's allocator. A handler may own that allocator's memory, so it must
  // outlive this.
  class Memory {
   public:
    explicit Memory(const Handler& handler, Wait* adopted = nullptr)
        : allocator_(net::get_associated_allocator(handler)),
          room_(adopted != nullptr ? adopted : std::allocator_traits<Allocator>::allocate(allocator_, 1)) {}
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    ~Memory() {
      if (room_ != nullptr) std::allocator_traits<Allocator>::deallocate(allocator_, room_, 1);
    }

    [[nodiscard]] void* get() const noexcept { return room_; }
    void release() noexcept { room_ = nullptr; }

   private:
    Allocator allocator_;
    Wait* room_;
  };

  struct Discard {
    void operator()(Wait* wait) const noexcept { wait->discard(); }
  };
  using Owner = std::unique_ptr<Wait, Discard>;

  // What is posted. If the context is destroyed first, it drops the handler.
  struct Completion {
    void operator()() { wait.release()->deliver(); }

    Owner wait;
  };

  template <class... RouteArguments>
  explicit Wait(Handler& handler, RouteArguments&... route)
      : AsioWait(Route::is_direct), route_(route...), handler_(std::move(handler)) {}
  ~Wait() = default;

  // NOLINTNEXTLINE(bugprone-exception-escape): a cancel cannot fail, so without memory the program ends
  void post() noexcept override { route_.post(Completion{Owner(this)}); }

  void discard() noexcept override {
    const Handler handler = std::move(handler_);
    destroy(handler);
  }

  // Asio's rule is that the memory goes back before the handler is called, so that it can use that again.
  void deliver() override {
    const auto last_leg = route_.take_last_leg();
    HookedCall<Handler> call{{std::move(handler_), {}}};
    if (outcome != Outcome::expired) call.error = net::error::operation_aborted;
    destroy(call.handler);
    last_leg(std::move(call));
  }

  void destroy(const Handler& moved_out) noexcept {
    const Memory memory(moved_out, this);
    this->~Wait();
  }

  Route route_;
  Handler handler_;
};
