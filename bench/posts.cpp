// Posts from other threads to a running Loop, beside asio::post to a running io_context.

#include <atomic>
#include <cstdio>
#include <latch>
#include <thread>
#include <utility>
#include <vector>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>

#include <horolog/loop.hpp>

#include "allocations.hpp"
#include "measure.hpp"
#include "table.hpp"

namespace bench {
namespace {

constexpr std::size_t posts_per_round = 400'000;

struct HorologReceiver {
  void post(auto callback) { loop.post(callback); }
  void run() { loop.run_forever(); }
  void stop() { loop.stop(); }

  horolog::Loop loop;
};

struct AsioReceiver {
  void post(auto callback) { asio::post(context, callback); }
  void stop() { context.stop(); }

  void run() {
    context.restart();
    context.run();
  }

  asio::io_context context{1};  // one thread runs it, but any may post
  asio::executor_work_guard<asio::io_context::executor_type> work_guard{context.get_executor()};
};

struct Load {
  const char* title;
  std::size_t posters;
  std::size_t most_waiting;  // a poster yields while it is this far ahead of the receiver
};

struct Round {
  double millions_a_second;
  double allocations_each;
};

// The time runs until the last callback has run. Allocations are those of the posters and of the receiver.
template <class Receiver>
Round time_a_round(Receiver& receiver, const Load& load) {
  // Written by the receiver alone. Posters read it rarely, so that they do not slow the receiver down.
  alignas(64) std::atomic<std::size_t> received = 0;
  constexpr std::size_t posts_per_look = 256;
  const auto receive = [&] {
    const std::size_t count = received.load(std::memory_order_relaxed) + 1;
    received.store(count, std::memory_order_relaxed);
    if (count == posts_per_round) receiver.stop();
  };

  alignas(64) std::atomic<std::size_t> allocations = 0;
  std::latch ready(static_cast<std::ptrdiff_t>(load.posters + 1));
  std::vector<std::jthread> posters(load.posters);
  for (std::jthread& poster : posters) {
    poster = std::jthread([&, receive] {
      ready.arrive_and_wait();
      const std::size_t before = allocations_of_this_thread();
      for (std::size_t sent = 0; sent < posts_per_round / load.posters; ++sent) {
        while (sent % posts_per_look == 0 && sent + posts_per_look > received.load() + load.most_waiting) {
          std::this_thread::yield();
        }
        receiver.post(receive);
      }
      allocations += allocations_of_this_thread() - before;
    });
  }

  const Ns start = now();
  ready.arrive_and_wait();
  const std::size_t before = allocations_of_this_thread();
  receiver.run();
  const Ns spent = now() - start;
  allocations += allocations_of_this_thread() - before;
  posters.clear();
  return {.millions_a_second = posts_per_round / micros(spent),
          .allocations_each = static_cast<double>(allocations) / posts_per_round};
}

double median_of(const std::vector<Round>& rounds, double Round::* figure) {
  std::vector<double> values;
  values.reserve(rounds.size());
  for (const Round& round : rounds) values.push_back(round.*figure);
  return median(values);
}

// The two take turns, so that a change in the machine's load falls on both. The first round only warms them.
void compare(const Load& load) {
  HorologReceiver horolog;
  AsioReceiver asio;
  time_a_round(horolog, load);
  time_a_round(asio, load);
  std::vector<Round> ours;
  std::vector<Round> theirs;
  for (int round = 0; round < 7; ++round) {
    ours.push_back(time_a_round(horolog, load));
    theirs.push_back(time_a_round(asio, load));
  }
  const double our_rate = median_of(ours, &Round::millions_a_second);
  const double their_rate = median_of(theirs, &Round::millions_a_second);
  print_figures(load.title,
                {our_rate, their_rate, our_rate / their_rate, median_of(ours, &Round::allocations_each),
                 median_of(theirs, &Round::allocations_each)});
}

}  // namespace
}  // namespace bench

int main() try {
  using namespace bench;
  constexpr std::size_t any_number = 2 * posts_per_round;
  print_headings("posts: million a second, allocations each once warm",
                 {"Loop::post", "asio::post", "lead", "Loop allocs", "Asio allocs"});
  compare({.title = "1 poster, at most 1,024 waiting", .posters = 1, .most_waiting = 1024});
  compare({.title = "1 poster, flat out", .posters = 1, .most_waiting = any_number});
  compare({.title = "4 posters, flat out", .posters = 4, .most_waiting = any_number});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
