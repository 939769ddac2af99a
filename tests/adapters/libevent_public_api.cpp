// Fails to compile if the libevent adapter can see the fields of an event, all of which are private.

#include <horolog/adapters/libevent.hpp>

template <class T>
concept HasVisibleLayout = requires { sizeof(T); };

static_assert(!HasVisibleLayout<event>, "the adapter must not include <event2/event_struct.h>");
