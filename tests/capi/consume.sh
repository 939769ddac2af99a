#!/usr/bin/env bash
# Installs a build, and builds and runs programs in C and C++11 against that:  consume.sh SOURCE BUILD
# The compilers come from CC and CXX; WITH_CRON=1 uses the cron library too.
set -euo pipefail
source=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$2" --prefix "$work/prefix" >/dev/null

cmake -S "$source/tests/capi/consumer" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DEXAMPLES="$source/examples/c" -DWITH_CRON="$WITH_CRON"
cmake --build "$work/build"
"$work/build/sessions"
if [ "$WITH_CRON" = 1 ]; then "$work/build/nightly"; fi

cmake "$work/build" -DWITH_CXX11=ON
cmake --build "$work/build" --target cxx11
"$work/build/cxx11"

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name horolog.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046  # a list of flags
"$CC" -std=c99 -pedantic-errors "$source/examples/c/hello.c" -o "$work/hello" \
  $(pkg-config --cflags --libs horolog) -lstdc++ -lm
LD_LIBRARY_PATH=$(pkg-config --variable=libdir horolog) "$work/hello"
