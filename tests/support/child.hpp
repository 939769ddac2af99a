// For behaviour that ends or cripples a process.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

namespace horolog::test {

// Runs the function in a forked child, and returns whether that made the child abort.
template <class F>
bool aborts(F function) {
  const pid_t child = ::fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);  // doctest would report it as a failure
    std::set_terminate(std::abort);
    function();
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  return child > 0 && ::waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
         WTERMSIG(status) == SIGABRT;
}

}  // namespace horolog::test
