#include "crontab/posix/signal_thread.hpp"

#include <pthread.h>

#include <utility>

namespace horolog::crontab {

BlockedSignals::BlockedSignals(std::initializer_list<int> numbers) : first(*numbers.begin()) {
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);

  // The handler never runs. Without one, a signal may be dropped although it is blocked: if our parent had it
  // ignored, if its default is to be ignored, or if we are process 1.
  struct sigaction action{};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_NOCLDSTOP;
  for (const int number : numbers) ::sigaction(number, &action, nullptr);
}

SignalThread::SignalThread(const BlockedSignals& signals, std::function<void(int)> on_signal)
    : wake_signal_(signals.first), thread_([this, set = signals.set, on_signal = std::move(on_signal)] {
        for (int number = 0; ::sigwait(&set, &number) == 0 && !closing_;) on_signal(number);
      }) {}

SignalThread::~SignalThread() {
  closing_ = true;
  ::pthread_kill(thread_.native_handle(), wake_signal_);
  thread_.join();
}

}  // namespace horolog::crontab
