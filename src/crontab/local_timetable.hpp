// The timetable without a store: a cron::Job for each job. A @reboot job runs as soon as it is added.
#pragma once

#include <map>

#include "crontab/timetable.hpp"

namespace horolog::crontab {

class LocalTimetable final : public Timetable {
 public:
  LocalTimetable(Scheduler& scheduler, Runs& runs, Log& log, Policy policy);

  void replace(JobList jobs, std::function<void(const std::string&)> done) override;
  void stop(std::function<void()> done) override;

 private:
  class Entry;

  Scheduler& scheduler_;
  Runs& runs_;
  Log& log_;
  const Policy policy_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace horolog::crontab
