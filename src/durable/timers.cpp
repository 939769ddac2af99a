#include <horolog/durable/timers.hpp>

#include "durable/core.hpp"
#include "durable/text.hpp"

namespace horolog::durable {
namespace {

using Action = detail::Change::Action;

bool make_change(detail::Core& core, detail::CallersConnection through, const detail::Change& change) {
  detail::check_kind(change.kind);
  detail::check_key(change.key);
  detail::check_payload(change.payload);
  const std::optional<detail::Micros> due = core.backend->change(core.clock, through, change);
  if (due && change.action != Action::cancel) core.backend->hint(change.kind, *due);
  return due.has_value();
}

}  // namespace

bool Timers::after(std::string_view kind, std::string_view key, Duration delay, std::string_view payload) {
  return make_change(*core_, connection_,
                     {Action::schedule, kind, key, later_of(delay.nanos(), 0), true, payload});
}

bool Timers::at(std::string_view kind, std::string_view key, AnyWallTime due, std::string_view payload) {
  return make_change(*core_, connection_, {Action::schedule, kind, key, due.nanos(), false, payload});
}

bool Timers::reschedule(std::string_view kind, std::string_view key, AnyWallTime due) {
  return make_change(*core_, connection_, {Action::reschedule, kind, key, due.nanos()});
}

bool Timers::cancel(std::string_view kind, std::string_view key) {
  return make_change(*core_, connection_, {Action::cancel, kind, key});
}

}  // namespace horolog::durable
