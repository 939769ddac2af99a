// The smallest program in C: one timeout on a loop.

#include <horolog/horolog.h>
#include <stdio.h>

static void greet(void* name) { printf("hello, %s\n", (const char*)name); }

int main(void) {
  horolog_loop* loop;
  const bool failed =
      horolog_loop_create(NULL, &loop) ||
      horolog_set_timeout(horolog_loop_scheduler(loop), 10 * HOROLOG_MILLISECOND, greet, "C", NULL, NULL) ||
      horolog_loop_run(loop);
  if (failed) fprintf(stderr, "%s\n", horolog_last_error());
  horolog_loop_destroy(loop);
  return failed;
}
