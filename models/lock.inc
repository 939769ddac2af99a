/* wake::Lock, as far as the protocols above it can tell. */
inline lock(held) { atomic { !held -> held = true } }
inline unlock(held) { held = false }
