// A cron job in C, run through a week of virtual time.

#include <horolog/horolog.h>
#include <stdio.h>

static void back_up(void* backups, horolog_nanos due) {
  printf("backing up at Unix time %.0f\n", (double)due / (double)HOROLOG_SECOND);
  ++*(int*)backups;
}

static horolog_status start_backups(horolog_scheduler* scheduler, int* backups, horolog_cron_job** job) {
  const horolog_cron_job_options options = {.grace = 4 * HOROLOG_HOUR};
  horolog_cron_schedule* schedule;
  horolog_status status = horolog_cron_schedule_parse("30 2 * * MON-FRI", "UTC", &schedule);
  if (status == HOROLOG_OK) {
    status = horolog_cron_job_create(scheduler, schedule, back_up, backups, &options, job);
  }
  horolog_cron_schedule_destroy(schedule);
  return status;
}

int main(void) {
  int backups = 0;
  horolog_sim* sim;
  horolog_cron_job* job = NULL;
  if (horolog_sim_create(&sim) || start_backups(horolog_sim_scheduler(sim), &backups, &job) ||
      horolog_sim_advance(sim, HOROLOG_HOUR * 24 * 7)) {
    fprintf(stderr, "%s\n", horolog_last_error());
  }
  horolog_cron_job_destroy(job);
  horolog_sim_destroy(sim);
  return backups == 5 ? 0 : 1;
}
