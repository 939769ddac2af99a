#include "crontab/posix/loop_watch.hpp"

#include <unistd.h>

#include <array>

namespace horolog::crontab {

LoopWatch::LoopWatch(Loop& loop) : loop_(loop) {
  if (loop.has_fd()) return;
  bell_ = Pipe::open();
  bell_->reader.make_nonblocking();
  bell_->writer.make_nonblocking();
  loop.set_host(*this, HostWaits::on_its_timer);
}

int LoopWatch::timeout_ms() const noexcept {
  return next_poll_ == never ? -1 : ceil_milliseconds(time_until(next_poll_, now()));
}

void LoopWatch::serve() {
  std::array<char, 256> rings{};
  while (bell_ && ::read(bell_->reader.get(), rings.data(), rings.size()) > 0) {
  }
  loop_.poll();
}

void LoopWatch::on_next_poll_in(Duration span) noexcept { next_poll_ = deadline_after(now(), span.nanos()); }

// This fails only if the pipe is full, and so readable already.
void LoopWatch::on_posted() noexcept {
  [[maybe_unused]] const auto written = ::write(bell_->writer.get(), "", 1);
}

}  // namespace horolog::crontab
