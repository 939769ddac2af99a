#include "guest/plugin.hpp"

#include <dlfcn.h>

#include <atomic>
#include <set>
#include <thread>

#include <horolog/horolog.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace horolog::test {
namespace {

struct Loaded {
  Loaded() {
    REQUIRE(handle != nullptr);
    plugin = static_cast<const Plugin*>(::dlsym(handle, "plugin"));
  }

  void* handle = ::dlopen(HOROLOG_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  const Plugin* plugin = nullptr;
};

TEST_CASE_FIXTURE(Loaded, "a timer that a plugin starts fires on its own Loop") {
  Loop loop;
  int fired = 0;
  struct alignas(128) Neighbours {
    Timer hosts;
    alignas(Timer) std::byte plugins[sizeof(Timer)];
  } timers{{loop, [&] { ++fired; }}, {}};
  plugin->make_own_timer(timers.plugins);
  plugin->start(timers.hosts);
  CHECK(loop.poll() == 1);
  CHECK(fired == 1);
  CHECK(plugin->destroy_own_timer(timers.plugins) == 0);
}

TEST_CASE_FIXTURE(Loaded, "a plugin can destroy a timer from that timer's callback") {
  Driver driver;
  std::unique_ptr<Timer> timer = std::make_unique<Timer>(*driver, [&] { plugin->destroy(timer); });
  driver.inside([&] { plugin->start(*timer); });
  driver.run();
  CHECK(timer == nullptr);
}

TEST_CASE_FIXTURE(Loaded, "a plugin's timeouts have ids of their own and join the shard of their callback") {
  Loop first;
  Loop second;
  const TimerId hosts = first.set_timeout(0s, [] {});
  const TimerId plugins = plugin->set_timeout(second, [] {});
  CHECK_FALSE(first.clear(plugins));
  CHECK_FALSE(second.clear(hosts));

  static thread_local bool is_home = false;
  static std::atomic<int> came_home = 0;
  Runtime runtime({.shards = 3});
  for (int round = 0; round < 3; ++round) {
    std::jthread([] { Runtime({.shards = 2}).post([] {}); }).join();  // moves the host's dealing on
    std::jthread([&] {
      runtime.post([&] {
        is_home = true;
        plugin->set_timeout(runtime, [] { came_home += std::exchange(is_home, false) ? 1 : 0; });
      });
    }).join();
    runtime.wait_idle();
  }
  CHECK(came_home == 3);
}

TEST_CASE_FIXTURE(Loaded, "the host outlives a plugin that has used a default Deadline") {
  plugin->use_default_deadline();
  CHECK(::dlclose(handle) == 0);
  std::this_thread::sleep_for(100ms);  // the library's thread wakes for that Deadline meanwhile
}

TEST_CASE_FIXTURE(Loaded, "a plugin that leaves no thread behind is really unloaded") {
  alignas(Timer) std::byte place[sizeof(Timer)];
  plugin->make_own_timer(place);
  plugin->destroy_own_timer(place);
  REQUIRE(::dlclose(handle) == 0);
  CHECK(::dlopen(HOROLOG_PLUGIN, RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

}  // namespace
}  // namespace horolog::test
