// A Loop inside a host that has no adapter: watch fd(), and call poll() when it is readable.

#include <glib-unix.h>

#include <cstdio>

#include <horolog/loop.hpp>

using namespace std::chrono_literals;

int main() {
  GMainLoop* const host = g_main_loop_new(nullptr, FALSE);

  horolog::Loop loop;
  const GUnixFDSourceFunc serve = [](int, GIOCondition, void* data) noexcept -> gboolean {
    static_cast<horolog::Loop*>(data)->poll();
    return G_SOURCE_CONTINUE;
  };
  const guint source = g_unix_fd_add(loop.fd(), G_IO_IN, serve, &loop);

  const horolog::TimePoint start = loop.now();
  loop.set_timeout(20ms, [&] { g_main_loop_quit(host); });
  g_main_loop_run(host);
  g_source_remove(source);  // before the Loop closes its descriptor

  g_main_loop_unref(host);
  std::puts("a timer ended GLib's loop");
  return loop.now() - start >= 20ms && loop.stats().fired == 1 ? 0 : 1;
}
