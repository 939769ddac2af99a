// A program in C whose own poll() loop hosts a horolog loop, with no descriptor of horolog's.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <horolog/horolog.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct request {
  horolog_id timeout;
  int reply_to;
} request;

static void time_out(void* data) {
  const request* self = data;
  if (write(self->reply_to, "!", 1) != 1) exit(EXIT_FAILURE);
}

static horolog_status begin_request(horolog_scheduler* scheduler, int reply_to) {
  request* self = malloc(sizeof *self);
  if (self == NULL) return HOROLOG_ERROR_MEMORY;
  self->reply_to = reply_to;
  const horolog_status status =
      horolog_set_timeout(scheduler, 20 * HOROLOG_MILLISECOND, time_out, self, free, &self->timeout);
  if (status != HOROLOG_OK) free(self);
  return status;
}

static bool wait_for_input(horolog_loop* loop, int input) {
  for (;;) {
    struct pollfd watched = {input, POLLIN, 0};
    if (poll(&watched, 1, horolog_loop_timeout_ms(loop)) < 0 && errno != EINTR) return false;
    if (horolog_loop_poll(loop, SIZE_MAX, NULL) != HOROLOG_OK) return false;
    if (watched.revents != 0) return true;
  }
}

int main(void) {
  int ends[2];
  horolog_loop* loop;
  if (pipe(ends) != 0 || horolog_loop_create(NULL, &loop) != HOROLOG_OK) return EXIT_FAILURE;
  horolog_scheduler* scheduler = horolog_loop_scheduler(loop);
  const horolog_nanos began = horolog_now(scheduler);
  const bool passed = begin_request(scheduler, ends[1]) == HOROLOG_OK && wait_for_input(loop, ends[0]) &&
                      horolog_now(scheduler) - began >= 20 * HOROLOG_MILLISECOND && !horolog_loop_alive(loop);
  if (!passed) fprintf(stderr, "failed: %s\n", horolog_last_error());
  horolog_loop_destroy(loop);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
