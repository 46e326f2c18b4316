#include "worker_record.h"

#include <array>

namespace keelson::rollout::jobs {
namespace {

constexpr std::array cause_names{"", "Outdated", "Reclaimed", "Broken", "Dead"};

}  // namespace

Result<WorkerRecord> WorkerRecord::of(const Json& status) {
  const Json& json = status["record"];
  if (json["format"].int_or() > format) {
    return fail(Code::invalid, "a later release of Keelson wrote its status; run that release");
  }
  WorkerRecord record{.pod = std::string(json["pod"].string_or()),
                      .node = std::string(json["node"].string_or()),
                      .work = std::string(json["work"].string_or()),
                      .succeeded = json["succeeded"].bool_or(),
                      .dismissed = std::string(json["dismissed"].string_or())};
  for (std::size_t index = 0; index < cause_names.size(); ++index) {
    if (json["replacing"] == cause_names.at(index)) record.cause = static_cast<Cause>(index);
  }
  for (const Json& death : json["deaths"].items()) {
    if (const auto time = parse_time(death.string_or())) record.deaths.push_back(*time);
  }
  return record;
}

Json WorkerRecord::json() const {
  Json json = Json::object({{"format", format}, {"pod", pod}, {"node", node}, {"work", work}});
  if (succeeded) json["succeeded"] = true;
  if (cause != Cause::none) json["replacing"] = cause_names.at(static_cast<std::size_t>(cause));
  if (!dismissed.empty()) json["dismissed"] = dismissed;
  for (const Time death : deaths) json["deaths"].push_back(format_time(death));
  return json;
}

}  // namespace keelson::rollout::jobs
