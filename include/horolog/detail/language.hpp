// Lets each public header give a single error, and not hundreds, to a program that is not C++20.
#pragma once

#if (defined(__cplusplus) && __cplusplus > 201703L) || (defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
#define HOROLOG_CXX20
#else
#error "this header needs C++20; from C or an older C++, include <horolog/horolog.h>"
#endif
