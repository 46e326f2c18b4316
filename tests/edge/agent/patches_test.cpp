#include <algorithm>
#include <random>
#include <utility>

#include "agent/edits.h"
#include "agent/strategic_merge.h"
#include "edge/agent/objects.h"
#include "support/cluster.h"

// The real API server is the reference for both halves: applying a patch, and making one.
namespace keelson::test::agent::patches {
namespace {

using namespace edge::agent;

struct Patches : ClusterTest {
  const Api<Object> nodes = client().with_json().api(*find_builtin_resource("v1", "Node"));
  const Json first = must(must(nodes.create(named(ns()))).json());
  std::mt19937 random{3};

  Json send(const Json& patch) const {
    return must(must(nodes.patch(ns(), Patch::strategic(patch), {.subresource = "status"})).json());
  }

  /// What the tests write, without what the server adds or leaves out by itself.
  static Json essence(const Json& node) {
    Json conditions = Json::array();
    for (const Json& one : node["status"]["conditions"].items()) {
      conditions.push_back(
          Json::array({one["type"], one["status"], one["reason"], one["message"]}));
    }
    return Json::array({conditions, node["metadata"]["labels"].members(),
                        node["status"]["addresses"].items(), node["status"]["images"].items()});
  }

  static Json sorted(Json summary) {
    std::ranges::sort(summary[0].edit_items(), {}, &Json::dump);
    return summary;
  }

  std::string word(const std::string& prefix) { return prefix + std::to_string(random() % 3); }

  Json random_patch() {
    Json patch = Json::object();
    std::vector<std::string> types{"A", "B", "C", "D"};
    std::ranges::shuffle(types, random);
    Json& status = patch["status"] = Json::object();
    const bool ordered = random() % 2 == 0;
    for (const std::string& type : types) {
      const auto choice = random() % 4;
      if (choice == 0) {
        status["conditions"].push_back(Json::object({{"type", type}, {"$patch", "delete"}}));
      } else if (choice == 1) {
        status["conditions"].push_back(
            Json::object({{"type", type},
                          {"status", word("s")},
                          {"reason", random() % 2 == 0 ? Json() : Json(word("r"))}}));
      }
      if (ordered && (choice == 1 || choice == 2)) {
        status["$setElementOrder/conditions"].push_back(Json::object({{"type", type}}));
      }
    }
    if (random() % 2 == 0) {
      patch["metadata"]["labels"][word("l")] = random() % 2 == 0 ? Json() : Json(word("v"));
    }
    if (random() % 3 == 0) {
      status["addresses"].push_back(Json::object({{"type", word("T")}, {"address", word("a")}}));
      if (random() % 2 == 0) status["addresses"].push_back(json(R"({"$patch": "replace"})"));
    }
    if (random() % 3 == 0) {
      status["images"] =
          random() % 2 == 0 ? Json() : json(R"([{"names": [")" + word("i") + "\"]}]");
    }
    return patch;
  }
};

const Json lasting = json(R"({"status": {"conditions": [{"type": "Theirs", "status": "True"}]}})");

TEST_F(Patches, apply_here_as_they_do_in_the_api_server) {
  Json node = send(lasting);
  for (int round = 0; round < 150; ++round) {
    const Json patch = random_patch();
    const Json ours = must(apply_strategic_patch(node, patch));
    const Json before = std::exchange(node, send(patch));
    ASSERT_EQ(sorted(essence(ours)), sorted(essence(node))) << patch << "\nto " << before["status"];
    // After a deletion, where the server puts a new item among unnamed ones is an accident of Go's
    // slices.
    if (patch.dump().find("delete") == std::string::npos) {
      ASSERT_EQ(essence(ours), essence(node)) << patch << "\nto " << before["status"];
    }
  }
}

TEST_F(Patches, one_brings_the_server_to_the_latest_state_whichever_earlier_ones_it_took) {
  Json local = first;
  for (int round = 0; round < 40; ++round) {
    Json touched;
    for (int write = 0; write < 4; ++write) {
      const Json next = must(apply_strategic_patch(local, random_patch()));
      note_edits(touched, std::exchange(local, next), next);
      if (random() % 4 == 0) send(patch_of_edits(touched, local));  // Its answer is lost.
    }
    if (round == 20) send(lasting);
    const Json expected = round < 20 ? local : must(apply_strategic_patch(local, lasting));
    const Json patch = patch_of_edits(touched, local);
    ASSERT_EQ(sorted(essence(send(patch))), sorted(essence(expected))) << patch;
  }
}

}  // namespace
}  // namespace keelson::test::agent::patches
