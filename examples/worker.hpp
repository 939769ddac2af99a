// A worker that gathers lines into batches. It waits for whichever comes first: a line, a tick or shutdown.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <horolog/chan.hpp>

using Batch = std::vector<std::string>;

// It takes a Scheduler&, so a test can give it a Sim.
inline void batch_lines(const std::stop_token& stop, horolog::Scheduler& scheduler, horolog::Duration period,
                        horolog::chan::Channel<std::string>& lines, horolog::chan::Channel<Batch>& batches) {
  namespace chan = horolog::chan;
  Batch batch;
  const auto flush = [&] {
    if (!batch.empty()) batches.send(std::exchange(batch, {}));
  };

  chan::Ticker ticker(scheduler, period);
  for (bool running = true; running;) {
    chan::select_first(chan::on(stop, [&] { running = false; }),  //
                       chan::on(ticker, flush),                   //
                       chan::on(lines, [&](std::optional<std::string> line) {
                         running = line.has_value();
                         if (line) batch.push_back(std::move(*line));
                       }));
  }
  flush();
  batches.close();
}
