// What the controllers store in a cluster. A later release must read it all the same way, or an
// upgrade would touch pods: add samples here, and never change one.

#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "rollout/compressed.h"
#include "rollout/jobs/worker_record.h"
#include "rollout/ledger.h"
#include "rollout/names.h"
#include "rollout/spec.h"

namespace keelson::rollout {
namespace {

Json parsed(std::string_view text) { return Json::parse(text).value(); }

constexpr std::string_view sample_template = R"({"metadata": {"labels": {"app": "index"}}, "spec": {
    "priority": 7, "containers": [{"name": "main", "image": "index:1", "args": ["<é>", "1.5"]}]}})";

TEST(Formats, a_template_keeps_its_id) {
  EXPECT_EQ(PodTemplate::of(parsed(sample_template), {}, "").id, "b6vwkx7dj6");
  EXPECT_EQ(PodTemplate::of(parsed(sample_template), parsed(R"({"a": "b"})"), "model-1").id,
            "g7cp45qq8s");
}

TEST(Formats, what_never_reaches_a_pod_makes_no_new_version) {
  const PodTemplate plain = PodTemplate::of(parsed(sample_template), {}, "");
  Json noisy = parsed(sample_template);
  noisy["metadata"]["creationTimestamp"] = nullptr;
  noisy["metadata"]["annotations"] = Json::object();
  noisy["spec"]["cpusetMode"] = "share";
  EXPECT_EQ(PodTemplate::of(noisy, parsed(R"({"app": "index"})"), "").id, plain.id);
}

TEST(Formats, a_template_record_of_format_1_opens) {
  const Json record = parsed(R"({"format": 1, "id": "stored", "signature": "s", "selectorLabels":
      {"a": "b"}, "template": {"spec": {"containers": [{"name": "main", "image": "index:1"}]}}})");
  const PodTemplate read = PodTemplate::from_record(record);
  EXPECT_EQ(read.id, "stored");
  EXPECT_EQ(read.pod["metadata"]["labels"]["a"], "b");
  EXPECT_EQ(read.record(), record);
}

TEST(Formats, a_ledger_of_format_1_opens_whole_and_a_later_format_is_refused) {
  Json status = parsed(R"({"ledger": {"format": 1, "sequence": 9, "latest": 1, "counted": ["a"],
      "established": true,
      "headway": {"course": "2/4", "distance": 3, "since": "2026-01-02T03:04:05Z"},
      "versions": [{"a": "x"}, {"a": "y"}], "sizes": {"a": 4},
      "closing": [{"uid": "u", "resourceVersion": "77"}],
      "creating": [{"shard": "a", "worker": "g.a-0123abcd-a", "version": "y"}]}})");
  EXPECT_EQ(Ledger::of(status).value().json(), status["ledger"]);
  status["ledger"]["format"] = 3;
  EXPECT_THAT(Ledger::of(status).error().message, testing::HasSubstr("later release"));
}

TEST(Formats, backups_and_recoveries_in_a_ledger_open_whole) {
  const Json status = parsed(R"({"ledger": {"format": 1, "sequence": 9, "latest": 0,
      "creating": [{"shard": "a", "worker": "g.a-0123abcd-b", "version": "y", "ordinal": 2,
                    "avoid": "n", "backupOfPod": {"name": "g.a-0123abcd-a-77aa", "uid": "u"}}],
      "recoveries": [{"shard": "a", "workerUid": "w", "version": "y", "ordinal": 2, "node": "n",
                      "time": "2026-01-02T03:04:05Z", "dead": true}],
      "removing": ["v"]}})");
  EXPECT_EQ(Ledger::of(status).value().json(), status["ledger"]);
}

TEST(Formats, a_ledger_of_format_2_opens_with_its_reserved_gates) {
  const Json status = parsed(R"({"ledger": {"format": 2, "sequence": 9, "latest": 0,
      "reserved": "00000000000000a1c7edd3b55fb45f7c"}})");
  const Ledger ledger = Ledger::of(status).value();
  EXPECT_EQ(ledger.json(), status["ledger"]);
  EXPECT_TRUE(ledger.reserves(Ledger::mark("1234-5678", 77)));
  EXPECT_FALSE(ledger.reserves(Ledger::mark("1234-5678", 78)));
}

TEST(Formats, a_lone_workers_record_of_format_1_opens_whole) {
  Json status = parsed(R"({"record": {"format": 1, "pod": "u", "node": "n", "work": "w",
      "succeeded": true, "replacing": "Dead", "dismissed": "v", "deaths": ["2026-01-02T03:04:05Z"]}})");
  EXPECT_EQ(jobs::WorkerRecord::of(status).value().json(), status["record"]);
  status["record"]["format"] = 2;
  EXPECT_FALSE(jobs::WorkerRecord::of(status));
}

TEST(Formats, a_gang_with_claims_keeps_its_id_and_its_record) {
  Json plan = parsed(R"({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]})");
  plan["template"] = parsed(sample_template);
  EXPECT_EQ(PodTemplate::of_plan(plan).id, "pzl6fscssw");
  plan["gangVersionPlan"]["one"] = Json::object({{"template", parsed(sample_template)}});
  plan["gangVersionPlan"]["two"] =
      Json::object({{"template", parsed(sample_template)}, {"signature", "s"}});
  const PodTemplate gang = PodTemplate::of_plan(plan);
  EXPECT_EQ(gang.id, "hr4ssftlkp");
  EXPECT_EQ(PodTemplate::from_record(gang.record()).record(), gang.record());
}

TEST(Formats, names_and_labels_are_those_of_kube_sharding) {
  EXPECT_EQ(pod_name(worker_name("g.a", 0xabc), "1234-5678"), "g.a-00000abc-a-1234");
  EXPECT_EQ(backup_name("g.a-00000abc-a"), "g.a-00000abc-b");
  EXPECT_EQ(part_name("g.a-00000abc-b", "ps"), "g.a-00000abc.ps-b");
  EXPECT_EQ(without_part("g.a-00000abc.ps-b", "ps"), "g.a-00000abc-b");
  EXPECT_EQ(claim_name("data", "g.a", "", 3), "data-g.a-3");
  EXPECT_EQ(label_value(std::string(63, 'a')), std::string(63, 'a'));
  EXPECT_EQ(label_value(std::string(64, 'a')), "014842d480b571495a4a0363793f7367");
}

TEST(Formats, gzip_opens_without_its_trailer_and_a_bomb_does_not) {
  const std::string whole = base64_decode(compress_field("{\"a\": 1}").value()).value();
  EXPECT_EQ(decompress_field(base64_encode(whole.substr(0, whole.size() - 8))).value(),
            "{\"a\": 1}");
  EXPECT_TRUE(failed_with(decompress_field(base64_encode("plain text")), Code::invalid));
  const std::string bomb = compress_field(std::string(max_decompressed_bytes + 1, ' ')).value();
  EXPECT_TRUE(failed_with(decompress_field(bomb), Code::limit_exceeded));
}

}  // namespace
}  // namespace keelson::rollout
