// Fails to compile if the libuv adapter names a private field of a loop or of the handles that it uses.

#include <uv.h>

// What the adapter includes comes first, because the standard library uses some of these names too.
#include <horolog/adapters/detail/c_link.hpp>

#pragma GCC poison flags close_cb handle_queue next_closing u
#pragma GCC poison poll_cb io_watcher prepare_cb queue
#pragma GCC poison active_handles active_reqs closing_handles internal_fields stop_flag backend_fd watchers

#include <horolog/adapters/uv.hpp>
