#include <optional>
#include <thread>
#include <vector>

#include "echo/client.hpp"
#include "echo/server.hpp"
#include "support/driver.hpp"
#include "support/test.hpp"

namespace echo {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto idle_timeout = 800ms;

struct Serving {
  Server server{idle_timeout};
  std::jthread thread{[this](const std::stop_token& stop) { server.run(stop); }};
};

TEST_CASE_FIXTURE(Serving, "talkers stay and the silent are closed but none early") {
  struct Silent {
    Clock::time_point before_last_sign_of_life;
    Client client;
  };
  std::vector<Client> talkers;
  std::vector<Silent> silent;
  while (talkers.size() < 20) {
    talkers.emplace_back(server.port());
    silent.push_back({Clock::now(), Client(server.port())});
  }

  std::size_t round = 0;
  horolog::test::wait_for([&] {
    std::this_thread::sleep_for(10ms);
    for (const Client& talker : talkers) REQUIRE(talker.is_echoed("still here"));
    if (++round < silent.size() / 2) {  // half say one thing first, each at another time
      silent[round].before_last_sign_of_life = Clock::now();
      REQUIRE(silent[round].client.is_echoed("goodbye"));
    }
    std::size_t closed = 0;
    for (const Silent& each : silent) {
      if (!each.client.was_closed()) continue;
      REQUIRE(Clock::now() - each.before_last_sign_of_life >= idle_timeout);
      ++closed;
    }
    return closed == silent.size();
  });
  for (const Client& talker : talkers) CHECK(talker.is_echoed("outlasted them"));
}

TEST_CASE_FIXTURE(Serving, "a slow reader gets every byte and a client that leaves harms nobody") {
  std::string text;
  for (int number = 0; text.size() < 16'000'000; ++number)
    text += std::string(1000, static_cast<char>(number));
  Client(server.port()).send("gone before the echo");
  const Client client(server.port());
  const std::jthread writer([&] { CHECK(client.send(text)); });
  std::this_thread::sleep_for(50ms);
  CHECK(client.receives(text));
}

}  // namespace
}  // namespace echo
