// What a Thread asks of the Sim that it runs on.
#pragma once

#include <functional>
#include <stop_token>

#include <horolog/detail/export.hpp>

namespace horolog::detail {

class HOROLOG_EXPORT SimThread {
 public:
  // For the maker, once the real thread exists. Only from then on can it be given a turn.
  virtual void start(std::stop_source stop) noexcept = 0;

  // For the new thread. It waits for its first turn, and makes both calls before it gives up its last.
  virtual void run(const std::function<void()>& body, const std::function<void()>& destroy_body) noexcept = 0;

  // Both return once the body has ended, or at once if it was never started.
  virtual void join() = 0;
  virtual void join_without_throwing() noexcept = 0;

  // Throws what the Sim has yet to tell the test of.
  virtual void throw_any_error() = 0;

 protected:
  ~SimThread() = default;
};

}  // namespace horolog::detail
