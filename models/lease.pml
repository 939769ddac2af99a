/* Claim, lease and fence, for one durable timer and two workers that may crash, freeze or lose any reply.
   Each exchange with the store is one transaction, and so atomic here. Time passes at any moment, which is how a
   worker freezes. Inlines are named after the routines of src/durable/postgres/exchange_1.sql. */

#define DUE 1
#define LEASE 2
#define END_OF_TIME 6
#define ATTEMPTS 3

byte time;

/* The timer's row. */
bool is_stored = true, has_failed;
byte fence, lease, attempt;
byte last_fence;              /* the sequence */

/* What the workers believe, and what really happened. */
byte lease_end[2];            /* Claim::lease_end; until then that worker may act on the world */
byte claims, latest_claimer, runs_finished, results_done;

inline claim() {
#ifdef BROKEN_FENCE_NEVER_GROWS
  last_fence = 1;
#else
  last_fence++;
#endif
#ifndef BROKEN_CRASH_USES_NO_ATTEMPT
  attempt++;
#endif
  fence = last_fence; lease = time + LEASE;
  claims++; latest_claimer = me;
  assert(time >= DUE && claims <= ATTEMPTS)
}

inline retry_or_fail() {
  fence = 0; lease = 0;
  has_failed = (attempt == ATTEMPTS)
}

#ifdef BROKEN_CLAIM_IGNORES_DUE_TIME
#define CAN_CLAIM (is_stored && !has_failed && fence == 0)
#else
#define CAN_CLAIM (is_stored && !has_failed && fence == 0 && time >= DUE)
#endif

#ifdef BROKEN_RESULT_IGNORES_FENCE
#define MAY_RECORD (is_stored && fence != 0)
#else
#define MAY_RECORD (is_stored && fence == mine)
#endif

#ifdef BROKEN_RENEWAL_IGNORES_FENCE
#define MAY_RENEW (is_stored && fence != 0)
#else
#define MAY_RENEW (is_stored && fence == mine)
#endif

#ifdef BROKEN_LAPSE_NOT_CHECKED_AGAIN
#define STILL_LAPSED (is_stored && fence == mine)
#else
#define STILL_LAPSED (is_stored && fence == mine && lease <= time)
#endif

/* Heartbeat::on_claim and on_reply */
inline hear_of_lease() {
#ifdef BROKEN_LEASE_COUNTED_FROM_REPLY
  lease_end[me] = time + LEASE;
#else
  lease_end[me] = sent_at + LEASE;
#endif
  sent_at = 0;
  assert(lease_end[me] <= time || lease_end[1 - me] <= time)   /* two never hold it at once */
}

proctype worker(bit me) {
  byte mine, sent_at;
  bool finished, renewed;
idle:
  atomic { mine = 0; sent_at = 0; finished = false; renewed = false; lease_end[me] = 0 }
end:
  if
  :: atomic { CAN_CLAIM -> sent_at = time; claim(); mine = fence }
     if
     :: atomic { hear_of_lease() }
     :: goto idle                                          /* the reply is lost */
     fi
#ifndef BROKEN_LEASE_NEVER_LAPSES
  :: atomic { is_stored && fence != 0 && lease <= time -> mine = fence }   /* a look finds it lapsed */
     atomic { if :: STILL_LAPSED -> retry_or_fail() :: else fi }          /* end_run, in the next exchange */
     goto idle
#endif
  fi;

  if                                                       /* the handler runs, with a heartbeat or without */
  :: atomic { time + LEASE <= END_OF_TIME -> sent_at = time; renewed = MAY_RENEW;
              if :: renewed -> lease = time + LEASE :: else fi }          /* renew */
     atomic { if :: renewed -> hear_of_lease() :: true -> sent_at = 0 fi; renewed = false }
  :: skip
  fi;
  if
  :: atomic { finished = true; runs_finished++ }
  :: skip                                                  /* it throws, or gives up at its token */
  :: goto idle                                             /* the worker crashes, and another takes its place */
  fi;

  atomic {                                                 /* end_run */
    lease_end[me] = 0;
    if
    :: MAY_RECORD ->
       assert(latest_claimer == me);                       /* no stale worker records a result */
       if
       :: finished -> is_stored = false; results_done++
       :: else -> retry_or_fail()
       fi
    :: else
    fi
  }
  goto idle
}

/* Time goes on past its end for as long as a lease has yet to run out. */
init {
  atomic { run worker(0); run worker(1) }
  do
  :: atomic { time < END_OF_TIME || (is_stored && lease > time) -> time++ }
  :: timeout -> break
  od;
  /* Nothing is lost: it was done once, by a handler that finished, or it stays as failed. */
  assert((results_done == 1 && runs_finished >= 1 && !is_stored) || (has_failed && is_stored))
}
