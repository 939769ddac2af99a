/* A coroutine that awaits a select on two rendezvous channels or a timeout. A thread sends on each channel, and
   the first sender then destroys its channel. The coroutine's owner may destroy it, or its scheduler, instead
   of letting it resume. It describes src/chan/async_selection.cpp, Selection::withdraw in selection.cpp, and
   Source::dismiss_each_visitor in case.cpp. select.pml has the same protocol for a thread. */
#include "lock.inc"

bool channel_lock[2], channel_freed[2];
bool listed[2], visiting[2], ticket[2], source_is_gone[2], committed_by_partner[2];
bool farewell;  /* channel 0 is being destroyed */
byte stragglers;

bool interrupted, timer_started, scheduler_ended;  /* the InterruptibleTimer, and its scheduler */
bool time_is_up;
bool suspended, frame_freed, coroutine_done;

bool sent[2], received[2], saw_it_closed, timed_out, sent_to_the_dead;
byte senders_done;

/* AsyncSelection::end_wait */
inline end_wait(ended_it) {
  atomic {
    assert(!frame_freed);
#ifdef BROKEN_HANDS_OVER_WITHOUT_A_SCHEDULER
    ended_it = !interrupted;
#else
    ended_it = !interrupted && !scheduler_ended;
#endif
    if
    :: ended_it -> interrupted = true; sent_to_the_dead = sent_to_the_dead || scheduler_ended
    :: else
    fi
  }
}

inline lock_channel(i) { atomic { !channel_lock[i] -> assert(!channel_freed[i]); channel_lock[i] = true } }
inline lock_if_there(i) { if :: !source_is_gone[i] -> lock_channel(i); held[i] = true :: else fi }
inline unlock_if_held(i) { if :: held[i] -> held[i] = false; unlock(channel_lock[i]) :: else fi }
inline unlock_all() { unlock_if_held(0); unlock_if_held(1) }
inline enlist(i) { if :: !source_is_gone[i] -> listed[i] = true; visiting[i] = true; ticket[i] = true :: else fi }

inline take_ticket(i) {
  atomic {
#ifndef BROKEN_LOCKS_WITHOUT_A_TICKET
    source_is_gone[i] = source_is_gone[i] || !ticket[i];
#endif
    ticket[i] = false
  }
}

inline withdraw() {
  take_ticket(0); take_ticket(1);
  lock_if_there(0); lock_if_there(1);
  if
  :: held[0] && farewell -> source_is_gone[0] = true; stragglers--
  :: else
  fi;
  if :: held[0] -> listed[0] = false; visiting[0] = false :: else fi;
  if :: held[1] -> listed[1] = false; visiting[1] = false :: else fi
}

inline destroy_channel() {
  lock(channel_lock[0]);
  farewell = true;
  if
  :: visiting[0] ->
     visiting[0] = false; listed[0] = false;
#ifndef BROKEN_TICKET_TAKEN_FIRST
     end_wait(claimed);
#endif
     atomic { if :: ticket[0] -> ticket[0] = false :: else -> stragglers++ fi };
#ifdef BROKEN_TICKET_TAKEN_FIRST
     end_wait(claimed)
#endif
  :: else
  fi;
#ifndef BROKEN_DESTRUCTOR_DOES_NOT_WAIT
  if
  :: stragglers != 0 -> unlock(channel_lock[0]); stragglers == 0; lock(channel_lock[0])
  :: else
  fi;
#endif
  atomic { unlock(channel_lock[0]); channel_freed[0] = true }
}

proctype sender(byte channel) {  /* try_send */
  bool claimed;
  lock(channel_lock[channel]);
  if
  :: listed[channel] -> listed[channel] = false; end_wait(claimed)
  :: else
  fi;
  if
  :: claimed -> committed_by_partner[channel] = true; sent[channel] = true
  :: else
  fi;
  unlock(channel_lock[channel]);
  if
  :: channel == 0 -> destroy_channel()
  :: else
  fi;
  senders_done++
}

active proctype clock() {
  if
  :: time_is_up = true
  :: skip
  fi
}

/* It runs the coroutine, and afterwards stands for its scheduler and its owner. */
proctype coroutine() {
  bool held[2];
  lock_if_there(0); lock_if_there(1);
  atomic { run sender(0); run sender(1) }  /* the channels are there when the await begins */
  do
  :: committed_by_partner[0] -> received[0] = true; break
  :: committed_by_partner[1] && !committed_by_partner[0] -> received[1] = true; break
  :: !committed_by_partner[0] && !committed_by_partner[1] && source_is_gone[0] -> saw_it_closed = true; break
  :: !committed_by_partner[0] && !committed_by_partner[1] && time_is_up -> timed_out = true; break
  :: else ->
     interrupted = false; timer_started = false;
     enlist(0); enlist(1);
     unlock_all();
     atomic {  /* start_at declines after an interrupt, which no callback will follow */
       timer_started = !interrupted;
#ifdef BROKEN_SUSPENDS_AFTER_AN_INTERRUPT
       suspended = true
#else
       suspended = timer_started
#endif
     };
     if
     :: !suspended -> withdraw()
     :: suspended && timer_started ->
        if
        :: interrupted || time_is_up; withdraw()
        :: skip -> withdraw(); goto destroyed
        :: scheduler_ended = true; senders_done == 2; withdraw(); goto destroyed
        fi
     fi
  od;
  assert(received[0] + received[1] + saw_it_closed + timed_out == 1);  /* exactly one case */
  coroutine_done = true;
destroyed:
  unlock_all();
  frame_freed = true
}

init {
  run coroutine();
  frame_freed && senders_done == 2;
  assert(!sent_to_the_dead);
  assert(sent[0] + sent[1] <= 1);
  assert(!coroutine_done || (sent[0] == received[0] && sent[1] == received[1]))  /* no message is lost */
}
