// Runs the echo server until you end it. Try `nc 127.0.0.1 PORT`, and then say nothing.

#include <cstdio>

#include "echo/server.hpp"

int main() try {
  echo::Server server(std::chrono::seconds(5));
  std::printf("Echoing on 127.0.0.1 port %u; five silent seconds close a connection.\n", server.port());
  std::fflush(stdout);
  server.run({});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
