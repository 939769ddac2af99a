#include "jobs.hpp"

#include <CLI/CLI.hpp>

#include <array>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <horolog/durable/jobs.hpp>
#include <horolog/loop.hpp>

#include "count.hpp"
#include "crontab/text.hpp"
#include "jobs_output.hpp"
#include "store_option.hpp"

namespace horolog::cli {
namespace {

constexpr int exit_unchanged = 1;

struct JobsArguments {
  StoreOption store;
  std::string name;
  std::string key;
  std::string count;
  std::string state;
  bool json = false;
};

struct Change {
  const char* command;
  const char* help;
  bool (durable::Jobs::*make)(std::string_view, std::string_view);
  const char* result;
  const char* refusal;
};

constexpr std::array<Change, 5> changes{{
    {"run-now", "Run a job now, besides its schedule", &durable::Jobs::run_now, "is due now",
     "cannot be made due"},
    {"retry", "Try a job's failed run again", &durable::Jobs::retry, "will be tried again",
     "has no failed run that can be tried again"},
    {"pause", "Start no run of a job until it is resumed", &durable::Jobs::pause, "is paused",
     "cannot be paused"},
    {"resume", "Let a paused job run again", &durable::Jobs::resume, "is resumed", "cannot be resumed"},
    {"remove", "Delete a job from the store", &durable::Jobs::remove, "is removed", "cannot be removed"},
}};

std::optional<std::string> if_given(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<durable::State> parse_state(const std::string& text) {
  using enum durable::State;
  if (text.empty()) return std::nullopt;
  for (const durable::State state : {waiting, running, paused, failed}) {
    if (crontab::equals_in_any_case(trimmed(text), word_for(state))) return state;
  }
  throw std::invalid_argument("--state: " + crontab::in_quotes(text) +
                              " is not a state; use waiting, running, paused or failed");
}

// Asks for one more than it shows, so that it can say when there are more.
template <class Filter, class Fetch>
auto fetch_page(Filter filter, const JobsArguments& given, Fetch fetch) {
  const std::size_t count = given.count.empty() ? filter.limit : parse_count("-n", given.count);
  filter.kind = if_given(given.name);
  filter.key = if_given(given.key);
  filter.limit = count + 1;
  auto items = fetch(filter);
  if (items.size() > count) {
    items.pop_back();
    std::cerr << "horolog: there are more than " << count << "; -n shows more\n";
  }
  return items;
}

std::string why_unchanged(const durable::Jobs& jobs, const Change& change, const JobsArguments& given,
                          const std::string& job) {
  const auto found = jobs.list({.kind = given.name, .key = given.key, .limit = 1});
  if (!found.empty()) return job + " " + change.refusal + ": it is " + word_for(found.front().state);
  if (given.key.empty() && !jobs.list({.kind = given.name, .limit = 1}).empty()) {
    return job + " is a kind of timer; give a timer's key after it";
  }
  return "the store has no job " + job + "; horolog jobs list shows those that it has";
}

int make_change(durable::Jobs& jobs, const Change& change, const JobsArguments& given) {
  const bool changed = (jobs.*change.make)(given.name, given.key);
  const std::string job =
      crontab::printable("\"" + given.name + (given.key.empty() ? "" : "\" \"" + given.key) + "\"");
  if (given.json) {
    std::cout << format_change_as_json(given.name, given.key, changed);
  } else if (changed) {
    std::cout << job << ' ' << change.result << '\n';
  }
  if (changed) return 0;
  const std::string cause = why_unchanged(jobs, change, given, job);
  std::cerr << "horolog: " << cause << '\n';
  return exit_unchanged;
}

int run_jobs(const CLI::App& command, const JobsArguments& given) {
  const std::string location = given.store.location();
  if (location.empty()) throw std::invalid_argument("--store or HOROLOG_STORE is required");
  Loop loop;  // only as a clock
  durable::Jobs jobs(loop, durable::Store(location, {.create = false}));

  for (const Change& change : changes) {
    if (command.got_subcommand(change.command)) return make_change(jobs, change, given);
  }
  if (command.got_subcommand("history")) {
    const auto fetch = [&](const durable::HistoryFilter& filter) { return jobs.history(filter); };
    std::cout << format_history(fetch_page(durable::HistoryFilter{}, given, fetch), given.json);
  } else {
    const auto fetch = [&](const durable::ListFilter& filter) { return jobs.list(filter); };
    std::cout << format_jobs(fetch_page(durable::ListFilter{.state = parse_state(given.state)}, given, fetch),
                             given.json);
  }
  return 0;
}

}  // namespace

Command add_jobs(CLI::App& app) {
  const auto given = std::make_shared<JobsArguments>();
  CLI::App* command = app.add_subcommand("jobs", "Show and change the jobs in a store");
  given->store.add_to(*command, "The store");
  command->add_flag("--json", given->json, "Print JSON");
  command->require_subcommand(0, 1);
  command->footer(
      "Without a subcommand it lists.\nExit status: 0; 1 if there was nothing to change; 2 for an error.");

  const auto add = [&](const char* name, const char* help, bool needs_name) {
    CLI::App* one = command->add_subcommand(name, help)->fallthrough();  // so that --store may come last
    one->add_option("NAME", given->name, "A job's name, or a kind of timer")
        ->required(needs_name)
        ->type_name("");
    one->add_option("KEY", given->key, "A timer's key")->type_name("");
    return one->footer("--store and --json are as for horolog jobs.");
  };
  CLI::App* list = add("list", "List the jobs", false);
  list->add_option("-n,--count", given->count, "The most to show (default: 1000)")->type_name("COUNT");
  list->add_option("--state", given->state, "Only waiting, running, paused or failed ones")
      ->type_name("STATE");
  add("history", "List past runs, the latest first", false)
      ->add_option("-n,--count", given->count, "The most to show (default: 100)")
      ->type_name("COUNT");
  for (const Change& change : changes) add(change.command, change.help, true);
  return {command, [command, given] { return run_jobs(*command, *given); }};
}

}  // namespace horolog::cli
