#include "probe_json.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <utility>

namespace horolog::cli {
namespace {

using Json = nlohmann::ordered_json;

double json_share(double share) { return std::round(share * 1e4) / 1e4; }

// Whole nanoseconds, without the noise that a conversion leaves in the last digits.
double json_micros(Micros span) { return std::round(span.count() * 1e3) / 1e3; }

Json json_row(Wake wake, Micros spin, const Figures& figures) {
  return {{"wake", name_of(wake)},
          {"spin_us", json_micros(spin)},
          {"p50_us", json_micros(figures.p50)},
          {"p99_us", json_micros(figures.p99)},
          {"worst_us", json_micros(figures.worst)},
          {"cpu_share", json_share(figures.cpu_share)},
          {"histogram", figures.histogram.counts}};
}

}  // namespace

std::string format_json(const Survey& survey) {
  Json results = Json::array();
  for (const Measured& one : survey.measured) {
    results.push_back(json_row(one.wake, {}, one.sleeping));
    results.push_back(json_row(one.wake, survey.spin, one.spinning));
  }
  Json refused = Json::array();
  for (const Refused& one : survey.refused)
    refused.push_back({{"wake", name_of(one.wake)}, {"cause", one.cause}});
  const Measured* const choice = survey.recommended();
  const Json document{{"machine", survey.machine},
                      {"delay_us", json_micros(survey.delay)},
                      {"samples", survey.samples},
                      {"contention", json_share(survey.contention)},
                      {"too_busy", survey.too_busy()},
                      {"results", std::move(results)},
                      {"refused", std::move(refused)},
                      {"recommended", choice != nullptr ? Json(name_of(choice->wake)) : Json()}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace horolog::cli
