#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/client/finalizers.h>
#include <keelson/client/patch_builder.h>
#include <keelson/client/retry.h>

#include "support/cluster.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using core::v1::ConfigMap;
using core::v1::Pod;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Editing : public ClusterTest {
 protected:
  [[nodiscard]] Json stored_pod() const { return must(must(pods.get("web")).json()); }

  Client own = client().with_json().with_own_hooks();
  Api<Pod> pods = own.api<Pod>(ns());
  Api<ConfigMap> maps = own.api<ConfigMap>(ns());
  Pod pod = must(pods.create(named("web", R"({"metadata":{"labels":{"keep":"1","drop":"1"},
      "annotations":{"drop":"1"},"finalizers":["a.dev/keep","a.dev/drop"]},
      "spec":{"containers":[{"name":"a","image":"a"}]}})")));
};

class Patches : public Editing, public testing::WithParamInterface<Patch::Type> {
 protected:
  [[nodiscard]] Result<Object> send(const PatchBuilder& patch) const {
    return own.send(must(GetParam() == Patch::Type::merge ? patch.merge() : patch.strategic()));
  }
};

INSTANTIATE_TEST_SUITE_P(As, Patches, testing::Values(Patch::Type::strategic, Patch::Type::merge),
                         [](const auto& each) { return each.index == 0 ? "strategic" : "merge"; });

TEST_P(Patches, every_call_on_metadata_takes_effect_and_leaves_the_rest) {
  const auto edit = [](const Pod& read) {
    PatchBuilder patch(read);
    patch.remove_label("new").set_label("new", "").remove_label("drop").remove_label("absent");
    patch.set_annotation("a.dev/Note", "any text").remove_annotation("drop");
    patch.add_finalizer("a.dev/new").add_finalizer("a.dev/keep").remove_finalizer("a.dev/drop");
    return patch;
  };
  EXPECT_TRUE(edit(pod).changes_anything());
  EXPECT_FALSE(edit(Pod(must(send(edit(pod))))).changes_anything());
  const Json metadata = stored_pod()["metadata"];
  EXPECT_EQ(metadata["labels"], json(R"({"keep":"1","new":""})"));
  EXPECT_EQ(metadata["annotations"], json(R"({"a.dev/Note":"any text"})"));
  EXPECT_THAT(metadata["finalizers"].items(), UnorderedElementsAre("a.dev/keep", "a.dev/new"));
}

TEST_P(Patches, a_condition_leaves_the_others_and_its_time_moves_only_with_its_status) {
  const Time start = must(parse_time("2024-01-01T00:00:00Z"));
  const auto set = [&](const PodCondition& condition, Time now) {
    PatchBuilder patch(pod);
    EXPECT_TRUE(patch.set_pod_condition(condition, now).changes_anything());
    pod = Pod(must(send(patch)));
    EXPECT_FALSE(PatchBuilder(pod).set_pod_condition(condition).changes_anything());
  };
  set({"Other", std::nullopt}, start);
  set({"Gate", false, "Why", "text"}, start);
  set({"Gate", false}, start + 1h);
  EXPECT_EQ(pod.status().conditions().size(), 2);
  pod = Pod(must(send(PatchBuilder(pod).remove_pod_condition("Other"))));
  EXPECT_EQ(stored_pod()["status"]["conditions"], json(R"([{"type":"Gate","status":"False",
      "lastProbeTime":null,"lastTransitionTime":"2024-01-01T00:00:00Z"}])"));
  set({"Gate", true}, start + 2h);
  EXPECT_EQ(pod.status().conditions()[0].last_transition_time(), start + 2h);
}

TEST_P(Patches, a_stale_read_undoes_no_change_and_reaches_no_namesake) {
  must(PatchBuilder(Pod::resource(), pod.key()).add_finalizer("b.dev/theirs").send(own));
  const auto late = send(PatchBuilder(pod).remove_finalizer("a.dev/drop"));
  EXPECT_EQ(failed_with(late, Code::conflict), GetParam() == Patch::Type::merge);
  EXPECT_TRUE(has_finalizer(must(pods.get("web")), "b.dev/theirs"));
  EXPECT_TRUE(
      failed_with(send(PatchBuilder(pod).set_label("a", "b").if_unchanged()), Code::conflict));

  const ConfigMap first = must(maps.create(named("m")));
  must(maps.remove("m"));
  must(maps.create(named("m")));
  EXPECT_THAT(error_of(send(PatchBuilder(first).set_label("a", "b"))), HasSubstr("metadata.uid"));
}

TEST_F(Editing, a_call_that_could_not_take_effect_is_an_error) {
  const Pod binary = must(client().api<Pod>(ns()).get("web"));
  const PodCondition gate{"Gate", true};
  const PatchBuilder blind(Pod::resource(), pod.key());
  const std::vector<std::pair<Result<Write>, std::string>> cases = {
      {PatchBuilder(widgets, pod.key()).set_label("a", "b").strategic(), "use a merge patch"},
      {PatchBuilder(blind).remove_finalizer("a.dev/drop").merge(), "as it was read"},
      {PatchBuilder(blind).set_pod_condition(gate).merge(), "as it was read"},
      {PatchBuilder(blind).if_unchanged().strategic(), "as it was read"},
      {PatchBuilder(binary).set_pod_condition(gate).merge(), "as JSON"},
      {PatchBuilder(pod).set_pod_condition(gate).set_label("a", "b").strategic(), "apart"},
      {PatchBuilder(config_maps, pod.key()).set_pod_condition(gate).strategic(), "only a pod"},
      {PatchBuilder(pod).set_label("a", "b c").merge(), "use an annotation"},
      {PatchBuilder(pod).set_annotation("$patch", "delete").strategic(), "key of an annotation"},
  };
  for (const auto& [write, why] : cases) EXPECT_THAT(error_of(write), HasSubstr(why));
}

TEST_F(Editing, a_finalizer_holds_an_object_however_stale_the_read) {
  const ConfigMap stale = must(maps.create(named("m")));
  const ConfigMap theirs = must(add_finalizer(own, stale, "b.dev/theirs"));
  const ConfigMap ours = must(add_finalizer(own, stale, "a.dev/ours"));
  int requests = 0;
  const Hook hook = own.observe([&](const RequestInfo&) { ++requests; });
  must(add_finalizer(own, ours, "a.dev/ours"));
  must(remove_finalizer(own, ours, "a.dev/absent"));
  EXPECT_EQ(requests, 0);

  must(maps.remove("m"));
  EXPECT_TRUE(failed_with(add_finalizer(own, ours, "a.dev/late"), Code::conflict));
  must(remove_finalizer(own, theirs, "b.dev/theirs"));
  EXPECT_TRUE(is_deleting(must(maps.get("m"))));
  must(remove_finalizer(own, ours, "a.dev/ours"));
  EXPECT_TRUE(failed_with(maps.get("m"), Code::not_found));
  must(remove_finalizer(own, ours, "a.dev/ours"));

  const ConfigMap namesake =
      must(maps.create(named("m", R"({"metadata":{"finalizers":["a.dev/ours"]}})")));
  must(remove_finalizer(own, ours, "a.dev/ours"));
  EXPECT_TRUE(failed_with(add_finalizer(own, ours, "a.dev/late"), Code::not_found));
  EXPECT_EQ(must(must(maps.get("m")).json()), must(namesake.json()));
}

TEST_F(Editing, an_update_of_the_latest_keeps_what_was_written_meanwhile) {
  int edits = 0;
  must(update_latest(pods, "web", [&](Json& object) {
    if (++edits < 3) kubectl({"label", "pod", "web", "l" + std::to_string(edits) + "=1"});
    object["metadata"]["labels"].erase("drop");
  }));
  EXPECT_EQ(edits, 3);
  EXPECT_EQ(stored_pod()["metadata"]["labels"], json(R"({"keep":"1","l1":"1","l2":"1"})"));
}

TEST(RetryOnConflict, ends_at_its_limit_at_any_other_error_and_on_a_stop) {
  int calls = 0;
  const auto failing = [&](Code code) {
    calls = 0;
    return [&calls, code]() -> Result<> {
      ++calls;
      return fail(code, "no");
    };
  };
  EXPECT_TRUE(
      failed_with(retry_on_conflict(failing(Code::conflict), {.attempts = 3}), Code::conflict));
  EXPECT_EQ(calls, 3);
  EXPECT_TRUE(failed_with(retry_on_conflict(failing(Code::timeout)), Code::timeout));
  EXPECT_EQ(calls, 1);
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_TRUE(failed_with(retry_on_conflict(failing(Code::conflict), {}, stopped.get_token()),
                          Code::cancelled));
}

}  // namespace
}  // namespace keelson::test
