/* A shard going to sleep, against threads that start timers and one that destroys the Runtime.
   Time stands still, so only an interrupt ends a wait. Inlines are named after the functions they describe. */
#include "lock.inc"

#define LONG_AGO 0
#define NEVER 3

bool engine_lock;
byte first_deadline = NEVER;  /* Wheel::next_wake() */
byte wake_time = LONG_AGO;    /* TimerQueue::wake_time */
bool closed;

bool signalled, readable;     /* EventFd: its flag and its descriptor */
byte waits_until = LONG_AGO;  /* what the kernel has been told */
byte starters_done;

inline signal(was_signalled) {
  atomic { was_signalled = signalled; signalled = true }
  if
  :: !was_signalled -> readable = true
  :: else
  fi
}

inline consume() {
#ifdef BROKEN_FLAG_CLEARED_BEFORE_READING
  signalled = false; readable = false
#else
  if
  :: atomic { signalled && readable -> readable = false }; signalled = false
  :: atomic { !(signalled && readable) -> skip }
  fi
#endif
}

active proctype shard() {  /* Shard::serve and Shard::sleep */
  byte deadline;
  lock(engine_lock);
  do
  :: closed -> break
  :: else ->
     deadline = first_deadline;
#ifdef BROKEN_WAKE_TIME_SET_AFTER_UNLOCKING
     unlock(engine_lock); wake_time = deadline;
#else
     wake_time = deadline; unlock(engine_lock);
#endif
     waits_until = deadline;
     readable;
     waits_until = LONG_AGO;
     consume();
     lock(engine_lock);
     wake_time = LONG_AGO
  od;
  unlock(engine_lock)
}

active [2] proctype starter() {  /* Engine::arm and Shard::wake_by */
  byte deadline; bool scratch;
  select (deadline : 1 .. 2);
  lock(engine_lock);
  first_deadline = (deadline < first_deadline -> deadline : first_deadline);
  if
  :: deadline < wake_time -> wake_time = deadline; signal(scratch)
  :: else
  fi;
  unlock(engine_lock);
  starters_done++
}

active proctype destructor() {  /* Shard::stop; a shard that misses it never ends */
  bool scratch;
  starters_done == 2;
  timeout -> assert(waits_until <= first_deadline);  /* all is quiet: no deadline will be slept through */
  lock(engine_lock);
  closed = true;
  signal(scratch);
  unlock(engine_lock)
}
