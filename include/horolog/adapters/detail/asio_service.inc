// The Asio service that gives an execution context its wheel, and that wheel its alarm.
// It is included once for each flavour of Asio, in a namespace that names `net` and `ErrorCode`.

// Runs a timer's handler on whichever thread of the context gets to it. Any user's executor might be a strand, and
// then the handler would wait for that.
struct OnTheSpot {
  [[nodiscard]] net::execution_context& query(net::execution::context_t /*property*/) const noexcept {
    return *owner;
  }
  void execute(auto function) const { function(); }
  bool operator==(const OnTheSpot&) const noexcept = default;

  net::execution_context* owner;
};

using TimerOnTheSpot = net::basic_waitable_timer<AsioRealClock, net::wait_traits<AsioRealClock>, OnTheSpot>;

class WheelService final : public net::execution_context::service, AsioAlarm {
 public:
  // Asio finds a service by its key_type or, without RTTI, by its id. A shared library that hides its symbols
  // has an id of its own.
  using key_type = WheelService;
  static inline net::execution_context::id id;

  explicit WheelService(net::execution_context& owner)
      : service(owner), alarm_(OnTheSpot{&owner}), wheel_(std::make_shared<AsioWheel>(as_alarm())) {}

  [[nodiscard]] static const std::shared_ptr<AsioWheel>& wheel_of(net::execution_context& owner) {
    return net::use_service<WheelService>(owner).wheel_;
  }

  // An AsioSim's. It is kept here, because another context's handler may destroy this context during a run.
  std::optional<net::executor_work_guard<net::io_context::executor_type>> work_of_run;

 private:
  AsioAlarm& as_alarm() noexcept { return *this; }

  void set(Nanos time, std::uint64_t setting) override {
    alarm_.expires_at(to_time_point(later_of(time, 0)));
    alarm_.async_wait([this, setting](const ErrorCode& /*error*/) { wheel_->on_alarm(setting); });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): it never fails
  bool clear() noexcept override { return alarm_.cancel() != 0; }

  void shutdown() override {
    work_of_run.reset();
    wheel_->shut_down();
  }

  TimerOnTheSpot alarm_;
  std::shared_ptr<AsioWheel> wheel_;  // an AsioSim may outlive the context
};

class Simulation final : public AsioSimulation {
 public:
  Simulation(Sim& sim, net::io_context& context, const AsioSimOptions& options = {})
      : AsioSimulation(sim, WheelService::wheel_of(context), options),
        context_(context),
        service_(net::use_service<WheelService>(static_cast<net::execution_context&>(context))) {}

  ~Simulation() { leave_run(); }

 private:
  // The Sim's own timers are no work of the context, so that is given some.
  void begin_run() override {
    service_.work_of_run.emplace(context_.get_executor());
    context_.restart();
  }

  void end_run() noexcept override { service_.work_of_run.reset(); }
  bool run_ready_handlers() override { return context_.poll() != 0; }
  [[nodiscard]] bool stopped() const override { return context_.stopped(); }

  net::io_context& context_;
  WheelService& service_;
};
