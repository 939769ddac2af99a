/* One timer on a shard: start, stop, stop_and_wait and destruction against firing.
   Each inline is named after the function of src/sched that it describes. */
#include "lock.inc"

bool engine_lock;
bool queued;          /* Node::queued() */
bool running;         /* Firing::entry_ */
bool is_stopper[2];   /* Firing::stoppers_, by thread */
bool cancelled[2];    /* WaitList::wait's result */

/* What an observer would count. */
byte starts, firings, cancellations, restarts_left = 2;
bool in_callback, destroyed, rival_done;

inline start_guarded() {
  lock(engine_lock);
  d_step { starts++; cancellations = cancellations + queued; queued = true }
  unlock(engine_lock)
}

inline cancel(result) { d_step { result = queued; queued = false } }

inline stop_guarded(result) {
#ifdef BROKEN_STOP_LOOKS_BEFORE_LOCKING
  result = queued; lock(engine_lock); queued = false;
#else
  lock(engine_lock); cancel(result);
#endif
  unlock(engine_lock)
}

inline wait_as(me) {
  is_stopper[me] = true; cancelled[me] = false;
  unlock(engine_lock);
  !is_stopper[me];
  lock(engine_lock)
}

inline stop_and_wait(me, result) {
  lock(engine_lock);
  if
  :: !running -> cancel(result)
#ifdef BROKEN_CANCEL_ONLY_BEFORE_WAITING
  :: else -> cancel(result); wait_as(me)
#else
  :: else -> wait_as(me); result = cancelled[me]
#endif
  fi;
  unlock(engine_lock)
}

inline detach(me) {
  lock(engine_lock);
#ifndef BROKEN_DESTRUCTOR_DOES_NOT_WAIT
  do
  :: running -> wait_as(me)
  :: else -> break
  od;
#endif
  queued = false;
  unlock(engine_lock)
}

inline end_of_firing() {  /* Firing::finish */
  lock(engine_lock);
  running = false;
#ifndef BROKEN_CANCEL_ONLY_BEFORE_WAITING
  if
  :: is_stopper[0] -> cancel(cancelled[0])
  :: is_stopper[1] -> cancel(cancelled[1])
  :: else
  fi;
#endif
  is_stopper[0] = false; is_stopper[1] = false;
  unlock(engine_lock)
}

active proctype shard() {  /* run_due */
end:
  do
  :: atomic { !engine_lock && queued -> engine_lock = true }
     d_step { queued = false; running = true; firings++ }
     unlock(engine_lock);
     in_callback = true;
     if
     :: restarts_left > 0 -> restarts_left--; start_guarded()
     :: skip
     fi;
     assert(!destroyed);  /* promise 4 */
     in_callback = false;
     end_of_firing()
  od
}

inline any_two_calls(me) {
  for (call : 1 .. 2) {
    result = false;
    if
    :: start_guarded()
    :: stop_guarded(result)
    :: stop_and_wait(me, result)
    fi;
    cancellations = cancellations + result
  }
}

active proctype rival() {
  byte call; bool result;
  any_two_calls(1);
  rival_done = true
}

active proctype owner() {
  byte call; bool result;
  any_two_calls(0);
  rival_done;
  if
  :: stop_and_wait(0, result);
     assert(!queued && !in_callback);                      /* promise 4: it ends stopped */
     assert(starts == firings + cancellations + result)    /* promise 3: each start ends in one way */
  :: skip
  fi;
  detach(0);
  destroyed = true
}
