#include "takeover/inheritance.h"

#include <gtest/gtest.h>

#include "change.h"
#include "takeover/spelling.h"

namespace keelson::rollout::takeover {
namespace {

Json parsed(std::string_view text) { return Json::parse(text).value(); }

const Json& written() {
  static const Json json = parsed(R"({"spec": {"hostNetwork": false, "containers": [
      {"name": "main", "image": "index:2", "args": [], "env": [{"name": "A", "value": ""}],
       "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
       "volumeMounts": [{"name": "data", "mountPath": "/d", "readOnly": false}]},
      {"name": "side", "image": "side:1"}],
      "volumes": [{"name": "data", "emptyDir": {}}]}})");
  return json;
}

Json copied(std::string_view image = "index:2") {
  Json json = parsed(R"({"metadata": {"creationTimestamp": null}, "spec": {"containers": [
      {"name": "main", "env": [{"name": "A"}],
       "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
       "volumeMounts": [{"name": "data", "mountPath": "/d"}]},
      {"name": "side", "image": "side:1", "resources": {}}],
      "volumes": [{"name": "data", "emptyDir": {}}]}})");
  json["spec"]["containers"].edit_items().front()["image"] = image;
  return json;
}

PodTemplate wanted() { return PodTemplate::of(written(), {}, "new"); }

Holding holding(std::string_view name, std::string_view image = "index:2",
                std::string_view signature = "new") {
  Holding result;
  result.worker["metadata"]["name"] = name;
  const std::string version = std::string(image) + std::string(signature);
  result.worker["spec"] =
      Json::object({{"template", copied(image)}, {"signature", signature}, {"version", version}});
  result.worker["status"] = Json::object({{"version", version}, {"complete", true}});
  result.pod = copied(image);
  return result;
}

TEST(Spelling, a_round_trip_through_go_is_undone) {
  EXPECT_EQ(respelled(copied(), written()), written());
  EXPECT_EQ(plainly_spelled(copied()), plainly_spelled(written()));
}

TEST(Spelling, a_zero_that_is_a_choice_counts_as_a_change) {
  for (const char* edit :
       {R"({"automountServiceAccountToken": false})", R"({"terminationGracePeriodSeconds": 0})",
        R"({"nodeSelector": {"ssd": ""}})", R"({"hostNetwork": true})"}) {
    Json edited = written();
    const Json fields = parsed(edit);
    for (const auto& [key, value] : fields.members()) edited["spec"][key] = value;
    EXPECT_NE(respelled(copied(), edited), edited) << edit;
    EXPECT_NE(plainly_spelled(copied()), plainly_spelled(edited)) << edit;
  }
}

TEST(Inheritance, an_older_plan_differs_from_the_spec_only_where_it_really_does) {
  const std::vector all{holding("s-1-a"), holding("s-2-a", "index:2", "old"),
                        holding("s-3-a", "index:1")};
  const std::vector<Heir> heirs = heirs_of(all, wanted(), {});
  EXPECT_EQ(heirs[0].template_id, wanted().id);
  const Change data = change_between(heirs[1].older.value(), wanted());
  EXPECT_FALSE(data.replaces || data.restarts || data.resizes);
  const Change image = change_between(heirs[2].older.value(), wanted());
  EXPECT_EQ(image.images, Json::object({{"main", "index:2"}}));
}

TEST(Inheritance, a_plan_that_has_not_reached_the_pod_does_not_count) {
  std::vector all{holding("s-1-a"), holding("s-2-a", "index:1", "old")};
  all[0].worker["status"]["version"] = "index:1old";
  all[0].pod = copied("index:1");
  const std::vector<Heir> heirs = heirs_of(all, wanted(), {});
  EXPECT_EQ(heirs[0].template_id, heirs[1].template_id);

  all.pop_back();
  EXPECT_TRUE(change_between(heirs_of(all, wanted(), {})[0].older.value(), wanted()).restarts);
  all[0].pod = copied();
  all[0].worker["status"]["internalReclaim"] = true;
  EXPECT_EQ(heirs_of(all, wanted(), {})[0].template_id, unknown_template);
}

TEST(Inheritance, a_field_that_kube_sharding_dropped_is_no_change_if_it_saw_the_spec) {
  Json newer = written();
  newer["spec"]["os"]["name"] = "linux";
  const PodTemplate spec = PodTemplate::of(newer, {}, "new");
  const std::vector all{holding("s-1-a")};
  EXPECT_NE(heirs_of(all, spec, {})[0].template_id, spec.id);
  EXPECT_EQ(heirs_of(all, spec, copied())[0].template_id, spec.id);
}

TEST(Inheritance, of_a_worker_and_its_backup_exactly_one_stays) {
  std::vector all{holding("s-1-a"), holding("s-1-b")};
  all[1].worker["metadata"]["labels"]["app.c2.io/worker-role"] = "backup";
  const auto leaver = [&] {
    const std::vector<Heir> heirs = heirs_of(all, wanted(), {});
    EXPECT_EQ(heirs[0].fate, Fate::stays);
    EXPECT_EQ(heirs[0].ordinal, 0);
    return std::pair(heirs[1].members[0] - all.data(), heirs[1].fate);
  };
  EXPECT_EQ(leaver(), std::pair(1L, Fate::released));
  all[0].worker["status"]["complete"] = false;
  EXPECT_EQ(leaver(), std::pair(0L, Fate::replaced));
  all[1].worker["status"]["toRelease"] = true;
  EXPECT_EQ(leaver(), std::pair(1L, Fate::released));
}

TEST(Inheritance, what_an_interrupted_takeover_wrote_stands) {
  std::vector all{holding("s-1-a"), holding("s-2-a")};
  all[1].pod["metadata"]["labels"] =
      Json::object({{"keelson.dev/version", "earlier"}, {"keelson.dev/ordinal", "0"}});
  const std::vector<Heir> heirs = heirs_of(all, wanted(), {});
  EXPECT_EQ(heirs[0].ordinal, 1);
  EXPECT_EQ(heirs[1].ordinal, 0);
  EXPECT_EQ(heirs[1].template_id, "earlier");
}

}  // namespace
}  // namespace keelson::rollout::takeover
