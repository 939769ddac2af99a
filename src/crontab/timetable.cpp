#include "crontab/timetable.hpp"

#include "crontab/text.hpp"

namespace horolog::crontab {

Event skipped_event(const std::string& job, SkipCause cause, WallTime first, WallTime last) {
  const bool too_late = cause == SkipCause::too_late;
  const std::string which =
      first == last ? "run due " + utc_time(first) : "runs due " + utc_time(first) + " to " + utc_time(last);
  return {Level::warning,
          "skipped",
          job,
          "skipped the " + which +
              (too_late ? ": later than the grace period" : ": its previous run is not over"),
          {{"reason", too_late ? "too_late" : "still_running"},
           {"due", utc_time(first)},
           {"last_due", utc_time(last)}}};
}

}  // namespace horolog::crontab
