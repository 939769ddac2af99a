#!/usr/bin/env bash
# Configures against headers that lack what liburing 2.1 brought:  check_old_liburing.sh SOURCE
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/include/liburing"
touch "$work/include/liburing.h" "$work/include/liburing/io_uring.h"
cmake -S "$1" -B "$work/build" -DBUILD_TESTING=OFF -Dliburing_INCLUDE_DIR="$work/include" >"$work/log"
grep 'liburing was not found' "$work/log"
