#include "job_fixture.h"

#include <atomic>

#include <keelson/core/clock.h>
#include <keelson/runtime/conditions.h>

namespace keelson::rollout {

using test::must;

Json worker_plan(std::string_view image, std::string_view restart_policy) {
  Json plan = Json::object({{"minReadySeconds", 0}, {"drainDelaySeconds", 0}});
  plan["template"]["spec"]["restartPolicy"] = restart_policy;
  plan["template"]["spec"]["containers"].push_back(
      Json::object({{"name", "main"}, {"image", image}}));
  return plan;
}

Json& container_of(Json& plan) {
  return plan["template"]["spec"]["containers"].edit_items().front();
}

void JobFixture::TearDown() {
  if (HasFailure()) {
    std::cout << kubectl({"get", "workernodes,carbonjobs", "-o",
                          "jsonpath={range .items[*]}{.metadata.name} {.status}{'\\n'}{end}"});
  }
  RolloutTest::TearDown();
}

Json JobFixture::get(const Resource& kind, const std::string& name) const {
  const auto object = test::client().with_json().get(kind, {ns(), name});
  return object ? must(object->json()) : Json();
}

void JobFixture::put(const Resource& kind, const std::string& name, const Json& spec) const {
  const Json object = Json::object({{"metadata", Json::object({{"name", name}})}, {"spec", spec}});
  must(test::client().api(kind, ns()).apply(object, {.force = true}));
}

void JobFixture::merge(const Resource& kind, const std::string& name,
                       std::string_view patch) const {
  must(test::client().api(kind, ns()).patch(name, Patch::merge(must(Json::parse(patch)))));
}

std::string JobFixture::state(const Resource& kind, const std::string& name) const {
  const Json object = get(kind, name);
  const Json& complete = find_condition(object["status"], "Complete");
  if (complete["observedGeneration"] != object["metadata"]["generation"]) return {};
  return std::string(complete["reason"].string_or());
}

testing::AssertionResult JobFixture::becomes(const Resource& kind, const std::string& name,
                                             std::string_view reason) const {
  if (test::eventually([&] { return state(kind, name) == reason; })) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << name << " has " << get(kind, name).get("status");
}

void JobFixture::end_pod(std::string_view name, std::string_view phase) const {
  Json patch;
  patch["status"]["phase"] = phase;
  for (const char* type : {"Ready", "ContainersReady"}) {
    patch["status"]["conditions"].push_back(Json::object({{"type", type}, {"status", "False"}}));
  }
  must(test::client().api<core::v1::Pod>(ns()).patch_status(name, Patch::strategic(patch)));
}

// Only a pod that exists is bound, while the log also has creations that were dry runs.
std::size_t JobFixture::pods_created() const {
  return must(audit.count({.resource = "pods/binding", .ns = ns()}));
}

int JobFixture::limp_until(const std::function<bool()>& done) const {
  int lives = 0;
  for (; lives < 300 && !done() && !HasFailure(); ++lives) {
    // Several controllers write at once, so one alone might never get its turn.
    std::atomic<int> left = lives % 4 == 3 ? 3 : 1;
    const InProcess life(test::client(sandbox::users::keelson), ns(), [&]() -> Result<> {
      if (left-- > 0) return {};
      return fail(Code::cancelled, "dead");
    });
    EXPECT_TRUE(test::eventually([&] { return left < 0 || done(); }));
  }
  EXPECT_TRUE(done());
  return lives;
}

testing::AssertionResult JobFixture::a_restart_writes_nothing() {
  std::atomic<int> writes = 0;
  const auto runs_quietly = [&] {
    writes = 0;
    const InProcess life(test::client(sandbox::users::keelson), ns(), [&]() -> Result<> {
      ++writes;
      return {};
    });
    Clock::system().sleep_for(std::chrono::seconds(1));
    return writes == 0;
  };
  controller.reset();
  // The last controller may have been stopped just short of its final word.
  for (int attempt = 0; attempt < 5; ++attempt) {
    if (runs_quietly()) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "each new controller writes";
}

}  // namespace keelson::rollout
