#include "crontab/load.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <system_error>

#include "crontab/accounts.hpp"
#include "crontab/line.hpp"
#include "crontab/text.hpp"

namespace horolog::crontab {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};

// One byte past the limit is enough for the parser to refuse it, even if the file has no end.
std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rb"));
  std::string text(max_file_size + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    throw std::system_error(errno, std::generic_category(), "it cannot be read");
  return text;
}

// What a line that names this user gets.
struct Lookup {
  std::shared_ptr<const Account> account{};
  std::string fault{};
};

Lookup look_up(const std::string& user, Purpose purpose) {
  auto account = find_account(user);
  if (!account) return {.fault = "there is no user " + in_quotes(user) + " on this system"};
  if (const auto error = purpose == Purpose::check ? std::error_code() : try_to_become(*account)) {
    return {.fault = "this process cannot become the user " + in_quotes(user) + ": " + error.message() +
                     "; run it as root with CAP_SETUID, CAP_SETGID and CAP_KILL, or as that user with no "
                     "other groups"};
  }
  return {.account = std::make_shared<const Account>(std::move(*account))};
}

void attach_accounts(Table& table, Purpose purpose) {
  std::map<std::string, Lookup> known;
  for (Job& job : table.jobs) {
    const auto [entry, is_new] = known.try_emplace(job.user);
    if (is_new) entry->second = look_up(job.user, purpose);
    job.account = entry->second.account;
    if (job.account) continue;
    table.diagnostics.push_back(
        {purpose == Purpose::check ? Severity::warning : Severity::error, job.line, entry->second.fault});
  }
}

void warn_of_user_fields(Table& table) {
  std::map<std::string_view, bool> is_user;
  for (const Job& job : table.jobs) {
    std::string_view rest = job.command;
    const std::string_view word = take_word(rest);
    if (rest.empty() || rest.starts_with('-') || !consists_of(word, identifier_characters)) continue;
    const auto [entry, is_new] = is_user.try_emplace(word);
    if (is_new) entry->second = find_account(std::string(word)).has_value();
    if (!entry->second) continue;
    table.diagnostics.push_back(
        {Severity::warning, job.line,
         "the command begins with " + in_quotes(word) +
             ", which is a user's name; if this file has a user field, use --system"});
  }
}

}  // namespace

Table load(const Source& source, Purpose purpose) {
  Table table;
  try {
    std::error_code ignored;
    if (purpose == Purpose::reload && std::filesystem::is_other(source.path, ignored)) {
      return {{}, {{Severity::error, 0, "it is no regular file, so it cannot be read again"}}};
    }
    table = parse(read_file(source.path), source.syntax);
  } catch (const std::system_error& error) {
    return {{}, {{Severity::error, 0, error.what()}}};
  }
  if (source.syntax.system) {
    attach_accounts(table, purpose);
  } else {
    warn_of_user_fields(table);
  }
  if (table.jobs.empty() && !table.has_errors())
    table.diagnostics.push_back({Severity::warning, 0, "it has no jobs"});
  table.sort_diagnostics();
  return table;
}

}  // namespace horolog::crontab
