// Marks what a shared build of the library exports. Everything else in it is hidden.
#pragma once

#ifdef HOROLOG_SHARED
#define HOROLOG_EXPORT __attribute__((visibility("default")))
#else
#define HOROLOG_EXPORT
#endif

#define HOROLOG_CRON_EXPORT HOROLOG_EXPORT
