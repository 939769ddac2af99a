#!/usr/bin/env bash
# A static local variable is initialised under a lock, which a forked child can inherit taken. So the library must
# have none:  check_no_static_guards.sh LIBRARY...
set -euo pipefail
symbols=$(nm -A --undefined-only "$@")
[ -n "$symbols" ]
! grep -E '__cxa_guard_acquire|pthread_once' <<<"$symbols"
