// A server's sessions: each sends heartbeats, and closes itself once its peer has been silent for too long.
// The same code runs in virtual time, as a test would run it, and then in real time.

#include <horolog/horolog.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct server {
  horolog_scheduler* scheduler;
  horolog_nanos patience;
  int sessions;
  int heartbeats;
} server;

static void check(horolog_status status) {
  if (status == HOROLOG_OK) return;
  fprintf(stderr, "%s\n", horolog_last_error());
  exit(EXIT_FAILURE);
}

typedef struct session {
  server* owner;
  horolog_timer idle;
  horolog_ticker heartbeat;
} session;

// It is also the idle timer's callback. A zeroed timer may be destroyed, so it suits a half-open session too.
static void session_close(void* data) {
  session* self = data;
  horolog_timer_destroy(&self->idle);
  horolog_ticker_destroy(&self->heartbeat);
  --self->owner->sessions;
  free(self);
}

static void send_heartbeat(void* data, horolog_tick tick) {
  session* self = data;
  (void)tick;
  ++self->owner->heartbeats;
}

// For each message from the peer.
static horolog_status session_heard(session* self) {
  return horolog_timer_start(&self->idle, self->owner->patience, NULL);
}

static session* session_open(server* owner) {
  session* self = calloc(1, sizeof *self);
  if (self == NULL) return NULL;
  self->owner = owner;
  ++owner->sessions;
  if (horolog_timer_init(&self->idle, owner->scheduler, session_close, self) ||
      horolog_ticker_init(&self->heartbeat, owner->scheduler, send_heartbeat, self, HOROLOG_MISSED_SKIP) ||
      horolog_ticker_start(&self->heartbeat, owner->patience / 3, NULL) || session_heard(self)) {
    session_close(self);
    return NULL;
  }
  return self;
}

static bool a_message_keeps_a_session_open(void) {
  horolog_sim* sim;
  check(horolog_sim_create(&sim));
  server test = {horolog_sim_scheduler(sim), 30 * HOROLOG_SECOND, 0, 0};
  session* peer = session_open(&test);
  if (peer == NULL) exit(EXIT_FAILURE);

  check(horolog_sim_advance(sim, 25 * HOROLOG_SECOND));
  check(session_heard(peer));
  check(horolog_sim_advance(sim, 30 * HOROLOG_SECOND - 1));
  const bool stayed_open = test.sessions == 1;
  check(horolog_sim_advance(sim, 1));
  horolog_sim_destroy(sim);
  return stayed_open && test.sessions == 0 && test.heartbeats == 5;
}

static bool silent_sessions_close(void) {
  horolog_loop* loop;
  check(horolog_loop_create(NULL, &loop));
  server real = {horolog_loop_scheduler(loop), 30 * HOROLOG_MILLISECOND, 0, 0};
  for (int count = 0; count < 100; ++count) {
    if (session_open(&real) == NULL) exit(EXIT_FAILURE);
  }
  check(horolog_loop_run(loop));
  horolog_loop_destroy(loop);
  printf("100 sessions sent %d heartbeats, and %d are still open\n", real.heartbeats, real.sessions);
  return real.sessions == 0;
}

int main(void) {
  return a_message_keeps_a_session_open() && silent_sessions_close() ? EXIT_SUCCESS : EXIT_FAILURE;
}
