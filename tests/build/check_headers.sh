#!/usr/bin/env bash
# Compiles each public header alone, without exceptions, and weighs <horolog/timer.hpp>:  check_headers.sh SOURCE
# The compiler and its flags come from CXX and CXXFLAGS. An adapter is compiled alone by its own test, since it
# needs its host's headers.
set -euo pipefail
cd "$1/include"
# shellcheck disable=SC2206  # a list of flags
compile=("$CXX" $CXXFLAGS -std=c++20 -I. -x c++)

find horolog -name '*.hpp' -not -path '*/adapters/*' -print0 |
  xargs -0 -P2 -n1 "${compile[@]}" -fsyntax-only -fno-exceptions -Wall -Wextra -Wpedantic -Werror /dev/null -include

# In an older mode each gives one error, which points to the C API.
for header in $(find horolog -name '*.hpp' -not -path '*/detail/*'); do
  errors=$("$CXX" -std=c++11 -I. -x c++ -fsyntax-only /dev/null -include "$header" 2>&1 | grep 'error:' || true)
  [[ $errors == *horolog/horolog.h* && $errors != *$'\n'* ]] || { echo "$header: $errors" && exit 1; }
done

# <chrono> alone has 32,000 lines with GCC 12, and twice that in libraries where it brings <format> along.
lines() { "${compile[@]}" -E -P /dev/null -include "$1" | wc -l; }
ours=$(lines horolog/timer.hpp)
chrono=$(lines chrono)
echo "<horolog/timer.hpp> has $ours lines, of which <chrono> has $chrono"
((ours < 50000 || ours - chrono < 8000))
