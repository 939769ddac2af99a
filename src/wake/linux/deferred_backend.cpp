// A program cannot know of a descriptor that a library thread holds, and so may close it. This backend does
// without for as long as it can. Its interrupt() and open_wall_alarm() must not overlap.

#include <atomic>

#include "wake/linux/factories.hpp"

namespace horolog::wake {
namespace {

class DeferredBackend final : public Backend {
 public:
  void wait_until(Nanos deadline) override { current_.load()->wait_until(deadline); }
  void interrupt() noexcept override { current_.load()->interrupt(); }

  WallAlarm* open_wall_alarm() override {
    std::unique_ptr<Backend> opened = make_backend(Wake::automatic, ClockId::monotonic);
    WallAlarm* const alarm = opened->open_wall_alarm();
    if (alarm == nullptr) return nullptr;
    with_alarm_ = std::move(opened);
    current_.store(with_alarm_.get());
    // The thread may be on its way into either, with an interrupt waiting for it in the other.
    parking_->interrupt();
    with_alarm_->interrupt();
    return alarm;
  }

  void disown() noexcept override {
    parking_->disown();
    current_.store(parking_.get());
    with_alarm_.reset();  // closing the child's descriptors leaves the parent's as they are
  }

 private:
  const std::unique_ptr<Backend> parking_ = make_parking_backend(ClockId::monotonic);
  std::unique_ptr<Backend> with_alarm_;
  std::atomic<Backend*> current_{parking_.get()};
};

}  // namespace

std::unique_ptr<Backend> make_shard_backend() { return std::make_unique<DeferredBackend>(); }

}  // namespace horolog::wake
