/* A select that receives from two rendezvous channels or times out, against a sender on each.
   It describes src/chan/selection.cpp and blocking_selection.cpp, and Channel::put and Channel::take. */
#include "lock.inc"

bool channel_lock[2];
bool receiver_listed[2], committed_by_partner[2];
bool sender_blocked[2];
bool unparked;  /* the select's Parker */
bool time_is_up, select_done;

bool sent[2], received[2], timed_out;
byte senders_settled;

inline unpark(ended_the_wait) { atomic { ended_the_wait = !unparked; unparked = true } }
inline lock_all() { lock(channel_lock[0]); lock(channel_lock[1]) }
inline unlock_all() { unlock(channel_lock[0]); unlock(channel_lock[1]) }
inline take(channel) { sender_blocked[channel] = false; sent[channel] = true; received[channel] = true }

proctype sender(byte channel) {
  bool claimed;
  lock(channel_lock[channel]);
  if
  :: receiver_listed[channel] -> receiver_listed[channel] = false; unpark(claimed);  /* claim_first */
#ifdef BROKEN_PARTNER_IGNORES_UNPARK
     claimed = true
#endif
  :: else
  fi;
  if
  :: claimed -> committed_by_partner[channel] = true; sent[channel] = true
  :: else -> sender_blocked[channel] = true
  fi;
  unlock(channel_lock[channel]);
  senders_settled++
}

active proctype clock() {  /* on a Sim it unparks; a real clock only lets the wait return */
  bool ignored;
  if
  :: time_is_up = true; unpark(ignored)
  :: time_is_up = true
  :: skip
  fi
}

active proctype selector() {
  lock_all();
  do
  :: sender_blocked[0] -> take(0); break
  :: sender_blocked[1] -> take(1); break
  :: time_is_up -> timed_out = true; break
  :: else ->
#ifdef BROKEN_LOCKS_LET_GO_BEFORE_LISTING
     unlock_all(); lock_all();
#endif
     unparked = false; receiver_listed[0] = true; receiver_listed[1] = true;
     unlock_all();
     unparked || time_is_up;
     lock_all();
     receiver_listed[0] = false; receiver_listed[1] = false;
     if
     :: committed_by_partner[1] -> received[1] = true; break
     :: committed_by_partner[0] && !committed_by_partner[1] -> received[0] = true; break
     :: else
     fi
  od;
  unlock_all();
  select_done = true
}

init {
  atomic { run sender(0); run sender(1) }
  select_done && senders_settled == 2;
  assert(received[0] + received[1] + timed_out == 1);        /* exactly one case */
  assert(sent[0] == received[0] && sent[1] == received[1])   /* and no message is lost */
}
