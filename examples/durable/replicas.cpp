// Three replicas of the nightly job, hurried to a "night" each second:  example-replicas [PATH or
// postgresql://...] They share one process here. With a PostgreSQL URL they could as well be on three
// machines.

#include <array>
#include <cstdio>
#include <optional>
#include <set>

#include <horolog/horolog.hpp>

#include "replica.hpp"

int main(int count, char** words) try {
  constexpr std::size_t nights = 3;
  const horolog::durable::Store store(count > 1 ? words[1] : ":memory:");
  struct Report {
    std::size_t replica;
    horolog::WallTime night;
  };
  horolog::chan::Channel<Report> reports(100);

  std::array<std::optional<Replica>, 3> replicas;
  for (std::size_t number = 0; number < replicas.size(); ++number) {
    const auto compact = [&, number](horolog::WallTime night, const std::stop_token&) {
      reports.send({number, night});
    };
    replicas[number].emplace(horolog::Runtime::global(), store, compact, "* * * * * *");
  }

  std::set<horolog::WallTime> compacted;
  for (std::size_t night = 1; night <= nights; ++night) {
    const Report report = reports.receive().value();
    std::printf("night %zu: replica %zu compacted, and is now shut down\n", night, report.replica + 1);
    compacted.insert(report.night);
    replicas.at(report.replica).reset();
  }
  return compacted.size() == nights ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
