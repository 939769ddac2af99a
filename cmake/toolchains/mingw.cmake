# 64-bit Windows with Debian's MinGW-w64. Wine runs the tests.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
# A unity build has more sections than the plain format can hold. cmake/system.cmake explains the semaphore.
set(CMAKE_CXX_FLAGS_INIT "-Wa,-mbig-obj -D_GLIBCXX_USE_POSIX_SEMAPHORE")
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
include(${CMAKE_CURRENT_LIST_DIR}/portable_headers.cmake)
