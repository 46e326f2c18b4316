#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "rollout/data/check_plans.h"
#include "samples.h"

namespace keelson::rollout {
namespace {

using test::must;

// A group's records, kept as the controller keeps them.
class Payloads : public testing::Test {
 protected:
  void write(const std::string& key, const std::string& signature, const std::string& info) {
    Json& plan = shards[key]["shardSpec"] = sample_plan();
    plan["signature"] = signature;
    plan["customInfo"] = info;
  }

  void reconcile() {
    ++root.generation;
    spec = Spec::of({.key = {"ns", "g"}}, Json::object({{"shardTemplates", shards}}));
    ASSERT_EQ(spec.error, "");
    for (const ShardSpec& shard : spec.shards) {
      if (ids.emplace(shard.pod_template.signature, shard.pod_template.id).second) {
        add().pod_template = shard.pod_template;
      }
    }
    plans.update(root, spec, records);
    if (!plans.recorded()) add().payloads = must(payload_record(root.generation, spec.shards));
    plans.update(root, spec, records);
    std::erase_if(records, [&](const auto& of) { return plans.book().spent().contains(of->uid); });
    plans.update(root, spec, records);
  }

  RevisionFacts& add() {
    const auto record = std::make_shared<RevisionFacts>();
    record->uid = std::to_string(++made);
    records.push_back(record);
    return *record;
  }

  std::string sent(const ShardSpec& shard, const std::string& signature) {
    const Json body = must(Json::parse(plans.find(shard, ids.at(signature))->body({})));
    EXPECT_EQ(body["signature"], signature);
    return std::string(body["customInfo"].string_or());
  }

  Json shards;
  Document root;
  Spec spec;
  std::map<std::string, std::string> ids;  // By signature.
  std::vector<Shared<RevisionFacts>> records;
  int made = 0;
  CheckPlans plans;
};

TEST_F(Payloads, each_shard_and_template_keeps_its_last_payload_and_records_stay_few) {
  std::mt19937 random(4);
  std::map<std::pair<std::string, std::string>, std::string> last;
  for (int step = 0; step < 300; ++step) {
    const std::string key(1, "abc"[random() % 3]);
    const std::string signature = "model-" + std::to_string(random() % 3);
    write(key, signature, last[{key, signature}] = random() % 4 == 0 ? "" : std::to_string(step));
    reconcile();
    for (const auto& [where, info] : last) {
      const auto shard = std::ranges::find(spec.shards, where.first, &ShardSpec::key);
      ASSERT_EQ(sent(*shard, where.second), info) << "step " << step;
    }
    ASSERT_LE(records.size(), ids.size() + last.size());
  }
}

TEST_F(Payloads, nothing_is_recorded_without_a_payload_or_a_change_of_one) {
  shards["a"]["shardSpec"]["template"] = sample_plan().get("template");
  shards["a"]["shardSpec"]["customInfo"] = "";
  reconcile();
  EXPECT_EQ(made, 1);
  EXPECT_EQ(plans.find(spec.shards[0], ids.at("")), nullptr);

  shards["a"]["shardSpec"]["customInfo"] = "x";
  reconcile();
  shards["a"]["shardSpec"]["replicas"] = 9;
  reconcile();
  EXPECT_EQ(made, 2);
}

TEST_F(Payloads, an_earlier_template_keeps_its_checker_until_it_is_pruned) {
  write("a", "model-1", "x");
  reconcile();
  write("a", "model-2", "y");
  shards["a"]["shardSpec"]["healthCheckerConfig"]["lv7Config"]["port"] = 81;
  reconcile();
  EXPECT_EQ(plans.find(spec.shards[0], ids.at("model-1"))->checker.port, 8080);
  EXPECT_EQ(plans.find(spec.shards[0], ids.at("model-2"))->checker.port, 81);

  records.erase(records.begin());
  reconcile();
  EXPECT_EQ(records.size(), 2);
  EXPECT_EQ(plans.find(spec.shards[0], ids.at("model-1")), nullptr);
}

TEST_F(Payloads, a_large_record_is_compressed) {
  const std::string large(2'000'000, 'x');
  write("a", "model-1", large);
  reconcile();
  EXPECT_LT(records.back()->payloads.dump().size(), 100'000);
  EXPECT_TRUE(sent(spec.shards[0], "model-1") == large);
}

// Add samples, and never change one.
TEST_F(Payloads, a_record_of_format_1_stays_readable_and_a_later_one_is_left_alone) {
  RevisionFacts pod_template;
  pod_template.pod_template = PodTemplate{.id = "t"};
  RevisionFacts record;
  record.payloads = must(Json::parse(R"({"format": 1, "generation": 3, "shards": {"a": {
      "id": "t", "customInfo": "x", "gangVersionPlan": {"p": {"customInfo": "y"}}}}})"));
  RevisionFacts later;
  later.payloads = Json::object({{"format", 2}, {"generation", 4}});

  const PayloadBook book({&pod_template, &record, &later});
  EXPECT_EQ(book.find("a", "t")["customInfo"], "x");
  EXPECT_EQ(payload_of_part(book.find("a", "t"), "p").get("customInfo"), "y");
  EXPECT_TRUE(book.spent().empty());
}

}  // namespace
}  // namespace keelson::rollout
