#include "cli/kube/description.h"

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>

#include "cli/kube/event_rows.h"

namespace keelson::cli {
namespace {

using namespace std::chrono_literals;

TEST(Age, gets_coarser_as_it_grows) {
  const std::vector<std::pair<Duration, std::string>> cases{
      {-5s, "0s"},      {119s, "119s"}, {120s, "2m"},  {599s, "9m59s"},     {179min, "179m"},
      {185min, "3h5m"}, {47h, "47h"},   {50h, "2d2h"}, {729 * 24h, "729d"}, {731 * 24h, "2y1d"}};
  for (const auto& [age, text] : cases) EXPECT_EQ(format_age(age), text);
}

TEST(Description, lays_out_any_kind_and_lets_no_text_steer_the_terminal) {
  const Json object = parse_yaml_document(R"(
    apiVersion: example.com/v1
    kind: Gadget
    metadata:
      name: a
      creationTimestamp: "2024-01-01T00:00:00Z"
      annotations: {note: "one\ntwo\e[2J"}
      finalizers: [example.com/hold]
      ownerReferences: [{kind: Box, name: b, controller: true}]
    mode: "\e]0;title"
    spec: {size: 1}
    status:
      conditions:
        - {type: Ready, status: "False", reason: Why, message: "a\rb",
           lastTransitionTime: "2024-01-01T00:00:50Z"}
  )")
                          .value();
  const Time now = parse_time("2024-01-01T00:01:00Z").value();
  EXPECT_EQ(format_description({.object = object}, std::vector<Item>(), now), R"(Name:            a
Kind:            Gadget (example.com/v1)
Created:         2024-01-01T00:00:00Z (60s ago)
Labels:          <none>
Annotations:     note: one\ntwo\x1b[2J
Controlled By:   Box/b
Finalizers:      example.com/hold
Mode:            \x1b]0;title
Spec:
  size: 1
Conditions:
  TYPE    STATUS   AGE   REASON   MESSAGE
  Ready   False    10s   Why      a\x0db
Events: <none>
)");
}

}  // namespace
}  // namespace keelson::cli
