// A host that writes down what its loop tells it.
#pragma once

#include <atomic>
#include <vector>

#include <horolog/horolog.h>

namespace horolog::test::c {

struct RecordingHost {
  static RecordingHost& of(void* data) { return *static_cast<RecordingHost*>(data); }

  std::vector<bool> pending;
  horolog_nanos poll_needed_in = HOROLOG_NEVER;
  horolog_nanos next_poll_in = HOROLOG_NEVER;
  std::atomic<int> posts = 0;
  int loops_destroyed = 0;

  const horolog_host callbacks{
      .on_pending_changed = [](void* data, bool any_pending) { of(data).pending.push_back(any_pending); },
      .on_poll_needed_in = [](void* data, horolog_nanos span) { of(data).poll_needed_in = span; },
      .on_next_poll_in = [](void* data, horolog_nanos span) { of(data).next_poll_in = span; },
      .on_posted = [](void* data) { ++of(data).posts; },
      .on_loop_destroyed = [](void* data) { ++of(data).loops_destroyed; },
      .data = this};
};

}  // namespace horolog::test::c
