// Marks what a shared build of the library exports. Everything else in it is hidden. This is valid C too.
#pragma once

// A DLL's users need no mark, since it exports only functions.
#if !defined(HOROLOG_SHARED) || (defined(_WIN32) && !defined(HOROLOG_BUILDING))
#define HOROLOG_EXPORT
#elif defined(_WIN32)
#define HOROLOG_EXPORT __declspec(dllexport)
#else
#define HOROLOG_EXPORT __attribute__((visibility("default")))
#endif
