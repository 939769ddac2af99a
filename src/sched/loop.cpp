#include <horolog/loop.hpp>

#include "sched/kernel_timeline.hpp"
#include "sched/loop_engine.hpp"

namespace horolog {

using detail::LoopEngine;
using Until = LoopEngine::Until;

Loop::Loop(LoopOptions options)
    : Loop(*new LoopEngine(detail::make_kernel_timeline(options.clock),
                           wake::make_waker(options.wake, options.clock), options,
                           detail::counter_rate_for(options.clock))) {}

Loop::Loop(LoopEngine& engine) noexcept : core_(engine), engine_(&engine) { open(&engine_, 1); }

Loop::~Loop() { close(); }

LoopEngine& Loop::engine() const noexcept { return static_cast<LoopEngine&>(core_); }

void Loop::run() { engine().run(Until::idle, never); }

void Loop::run_forever() { engine().run(Until::stopped, never); }

void Loop::run_for(Duration span) {
  engine().run(Until::stopped, deadline_after(engine().now(), span.nanos()));
}

void Loop::run_until(AnyTimePoint end) { engine().run(Until::stopped, end.nanos()); }

std::size_t Loop::run_once() { return engine().run(Until::something_ran, never); }

std::size_t Loop::poll(std::size_t limit) { return engine().poll(limit); }

void Loop::stop() noexcept { engine().request_stop(); }

int Loop::fd() { return engine().fd(); }

int Loop::timeout_ms() noexcept { return engine().timeout_ms(); }

void Loop::set_host(LoopHost& host) { engine().set_host(host); }

void Loop::remove_host() noexcept { engine().exchange_host(nullptr); }

}  // namespace horolog
