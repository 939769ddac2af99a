// Kills and freezes three worker processes at random, restarts and crashes their server, and then audits
// every job.
//   chaos postgres|sqlite SECONDS [SEED]
// On PostgreSQL one worker goes through PgBouncer, and the server's default is not to flush commits.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <random>
#include <thread>

#include <horolog/durable.hpp>
#include <horolog/horolog.hpp>

#include "durable/servers/servers.hpp"
#include "worker.hpp"

namespace chaos {
namespace {

namespace durable = horolog::durable;
namespace test = horolog::test;
using namespace std::chrono_literals;
using std::chrono::microseconds;

// Sets timers without pause: mostly brief ones, some that outlast a lease, and bursts, which are claimed
// ahead.
class Producer {
 public:
  Producer(durable::Jobs& jobs, std::uint64_t seed) : jobs_(jobs), random_(seed) {}

  void run(const std::stop_token& stop) {
    while (horolog::sleep_for(10ms, stop)) {
      const bool is_burst = random_() % 150 == 0;
      const Micros due = now() + static_cast<Micros>(is_burst ? lease : random_() % lease);
      for (int left = is_burst ? 200 : 1; left > 0; --left) {
        set_one(due, is_burst ? 0 : random_() % 60 == 0 ? 1000 + random_() % 1000 : random_() % 60);
      }
    }
  }

  // The store can still be held up after the last timer, as SQLite is by a worker that has frozen in a write.
  void only_watch(const std::stop_token& stop) {
    while (horolog::sleep_for(10ms, stop)) timed([&] { jobs_.cancel("plain", "absent"); });
  }

  std::map<std::string, Asked> timers;
  std::vector<Fault> stalls;  // of the store

 private:
  template <class Call>
  void timed(const Call& call) {
    const Micros before = now();
    try {
      call();
    } catch (const durable::Error& error) {
      if (error.cause() != durable::Cause::unavailable) throw;
    }
    if (now() - before >= lease / 4) stalls.push_back({0, before, now()});
  }

  void set_one(Micros due, std::uint64_t milliseconds) {
    const std::string key = std::to_string(timers.size());
    const bool is_once = milliseconds != 0 && random_() % 10 == 0;
    const char* const kind = is_once ? "once" : "plain";
    Asked& asked = timers[key] = {due, Promise::unknown};
    const Micros before = now();
    timed([&] {
      jobs_.at(kind, key, horolog::WallTime(microseconds(due)), std::to_string(milliseconds));
      if (random_() % 20 != 0) {
        asked.promise = is_once ? Promise::at_most_once : Promise::at_least_once;
      } else if (jobs_.cancel(kind, key)) {
        // A run that had lost its lease, and was waiting to be repeated, can be cancelled too.
        asked.promise = now() - before < lease / 2 ? Promise::never : Promise::unknown;
      }
    });
  }

  durable::Jobs& jobs_;
  std::mt19937_64 random_;
};

class Cluster {
 public:
  Cluster(bool on_postgres, std::uint64_t seed) : random_(seed) {
    if (on_postgres) {
      server_.emplace(std::vector<std::string>{"fsync=on", "synchronous_commit=off"});
      pooler_.emplace(*server_);
    }
  }

  [[nodiscard]] std::string location() const { return server_ ? server_->url() : folder_ / "jobs.db"; }
  [[nodiscard]] std::string log() const { return folder_ / "log"; }

  void start_workers() {
    for (Worker& worker : workers_) start(worker);
  }

  // Each round has every sort of fault, so that a brief run has them too.
  void disturb_until(Micros end) {
    std::array round{&Cluster::kill_one,    &Cluster::kill_one,   &Cluster::freeze_one,
                     &Cluster::freeze_one,  &Cluster::freeze_one, &Cluster::restart_server,
                     &Cluster::crash_server};
    while (now() < end) {
      std::ranges::shuffle(round, random_);
      for (const auto fault : round) {
        pass(between(lease / 5, lease));
        (this->*fault)();
      }
    }
  }

  // Frozen workers thaw on time meanwhile.
  void pass(Micros span) {
    for (const Micros end = now() + span; now() < end; horolog::sleep_for(5ms)) {
      for (Worker& worker : workers_) {
        if (worker.process->has_ended()) throw std::runtime_error("a worker has ended by itself");
        if (worker.frozen_at == 0 || now() < worker.thaw_at) continue;
        worker.process->signal(SIGCONT);
        faults.push_back({worker.process->pid(), std::exchange(worker.frozen_at, 0), now()});
      }
    }
  }

  void stop_workers() {
    for (Worker& worker : workers_) kill(worker);
  }

  std::vector<Fault> faults;
  std::map<std::string, int> counts;

 private:
  struct Worker {
    std::optional<test::Process> process;
    Micros frozen_at = 0;
    Micros thaw_at = 0;
  };

  Micros between(Micros low, Micros high) { return std::uniform_int_distribution(low, high)(random_); }
  Worker& any_worker() { return workers_.at(random_() % workers_.size()); }

  void start(Worker& worker) {
    const std::string place = pooler_ && &worker == workers_.data() ? pooler_->url() : location();
    worker.process.emplace(std::vector<std::string>{"/proc/self/exe", "work", place, log()},
                           test::Process::Options());
  }

  void kill(Worker& worker) {
    const Micros frozen_at = std::exchange(worker.frozen_at, 0);
    faults.push_back({worker.process->pid(), frozen_at != 0 ? frozen_at : now(), INT64_MAX});
    worker.process.reset();
  }

  void kill_one() {
    Worker& worker = any_worker();
    kill(worker);
    start(worker);
    ++counts["kills"];
  }

  void freeze_one() {
    Worker& worker = any_worker();
    if (worker.frozen_at == 0) worker.frozen_at = now();
    worker.thaw_at = now() + between(lease / 20, 3 * lease);
    worker.process->signal(SIGSTOP);
    ++counts["freezes"];
  }

  void restart_server() { interrupt_server(&test::PostgresServer::stop, "restarts"); }
  void crash_server() { interrupt_server(&test::PostgresServer::crash, "crashes"); }

  void interrupt_server(void (test::PostgresServer::*how)(), const char* name) {
    if (!server_) return;
    const Micros begin = now();
    ((*server_).*how)();
    pass(random_() % 2 == 0 ? 0 : between(0, 3 * lease / 2));
    server_->start();
    faults.push_back({0, begin, now()});
    ++counts[name];
  }

  std::mt19937_64 random_;
  test::TemporaryFolder folder_;
  std::optional<test::PostgresServer> server_;
  std::optional<test::PgBouncer> pooler_;
  std::array<Worker, 3> workers_;
};

void wait_for_the_timers(const durable::Jobs& jobs, Cluster& cluster) {
  const Micros limit = now() + 120 * lease;
  const auto is_unfinished = [](const durable::KindInfo& kind) {
    return kind.kind != "tick" && kind.waiting + kind.running > 0;
  };
  while (now() < limit && std::ranges::any_of(jobs.kinds(), is_unfinished)) cluster.pass(lease / 10);
}

// The end of the run may have cut it short.
void drop_last_occurrence(const durable::Jobs& jobs, Evidence& evidence) {
  const horolog::WallTime due = jobs.list({.kind = "tick"}).at(0).due.value();
  std::erase_if(evidence.starts,
                [&](const Start& start) { return start.job == '@' + std::to_string(micros_of(due)); });
  std::erase_if(evidence.history,
                [&](const durable::Record& record) { return record.key.empty() && record.due == due; });
}

int run(bool on_postgres, int seconds, std::uint64_t seed) {
  Cluster cluster(on_postgres, seed);
  durable::Jobs jobs(horolog::Runtime::global(), durable::Store(cluster.location()));
  cluster.start_workers();
  Producer producer(jobs, seed);
  {
    const std::jthread producing([&](const std::stop_token& stop) { producer.run(stop); });
    cluster.disturb_until(now() + Micros{seconds} * 1'000'000);
  }
  {
    const std::jthread watching([&](const std::stop_token& stop) { producer.only_watch(stop); });
    wait_for_the_timers(jobs, cluster);
  }
  cluster.stop_workers();

  Evidence evidence{std::move(producer.timers), {}, jobs.history({.limit = SIZE_MAX}), cluster.faults};
  evidence.faults.insert(evidence.faults.end(), producer.stalls.begin(), producer.stalls.end());
  const std::size_t refused = read_log(cluster.log(), evidence);
  drop_last_occurrence(jobs, evidence);
  Verdict verdict = audit(evidence);
  if (verdict.done == 0 || verdict.occurrences == 0) verdict.broken.emplace_back("nothing ran");

  std::printf("seed %llu:", static_cast<unsigned long long>(seed));
  for (const auto& [name, count] : cluster.counts) std::printf(" %d %s,", count, name.c_str());
  std::printf(
      " %zu timers asked for, %zu occurrences, %zu runs done, %zu repeats, %zu stale results refused\n",
      evidence.timers.size(), verdict.occurrences, verdict.done, verdict.repeats, refused);
  for (const std::string& each : verdict.broken) std::printf("%s\n", each.c_str());
  std::printf("%zu promises broken\n", verdict.broken.size());
  return verdict.broken.empty() ? 0 : 1;
}

}  // namespace
}  // namespace chaos

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() == 3 && arguments[0] == "work") chaos::work(arguments[1], arguments[2]);
  if (arguments.size() < 2 || (arguments[0] != "postgres" && arguments[0] != "sqlite")) {
    throw std::invalid_argument("usage: chaos postgres|sqlite SECONDS [SEED]");
  }
  return chaos::run(arguments[0] == "postgres", std::stoi(arguments[1]),
                    arguments.size() > 2 ? std::stoull(arguments[2]) : std::random_device()());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
