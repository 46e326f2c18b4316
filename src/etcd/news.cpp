#include "news.h"

#include <tuple>

#include <keelson/runtime/conditions.h>

namespace keelson::etcd {

std::vector<News> news_between(const Json& before, const Json& after) {
  std::vector<News> news;
  const auto tell = [&](std::string_view reason, const Json& about, bool warning) {
    news.push_back({std::string(reason), std::string(about["message"].string_or()), warning});
  };
  for (const auto& [type, alarming, reason] :
       {std::tuple{"SpecAccepted", "False", "SpecRefused"}, {"Degraded", "True", ""}}) {
    const Json& is = find_condition(after, type);
    if (is["status"] == alarming && is["message"] != find_condition(before, type)["message"]) {
      tell(*reason != '\0' ? reason : is["reason"].string_or(), is, true);
    }
  }
  if (before["phase"] != "Running" && after["phase"] == "Running") {
    news.push_back({"Running", "Every member is healthy and as the spec has it"});
  }
  for (const auto& [field, prefix] : {std::pair{"restore", "Restore"}, {"rebuild", "Rebuild"}}) {
    const Json& is = after[field];
    const Json& was = before[field];
    if (is.is_null() || (is["phase"] == was["phase"] && is["id"] == was["id"])) continue;
    tell(prefix + std::string(is["phase"].string_or()), is,
         is["phase"] == "Failed" || std::string_view(field) == "rebuild");
  }
  return news;
}

}  // namespace keelson::etcd
