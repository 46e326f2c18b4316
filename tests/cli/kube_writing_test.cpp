#include "kube_fixture.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Apply = KubeCommands;

TEST_F(Apply, says_what_changed_and_a_dry_run_changes_nothing) {
  const Words apply{"apply", "-f", "-"};
  EXPECT_EQ(keelson({"apply", "--dry-run=client", "-f", "-"}, config_map("a")),
            "configmap/a applied (dry run)\n");
  EXPECT_EQ(keelson(apply, config_map("a")), "configmap/a created\n");
  EXPECT_EQ(keelson({"apply", "--dry-run", "-f", "-"}, config_map("a", "2") + config_map("b")),
            "configmap/a configured (server dry run)\nconfigmap/b created (server dry run)\n");
  EXPECT_EQ(keelson(apply, config_map("a") + config_map("b")),
            "configmap/a unchanged\nconfigmap/b created\n");
  EXPECT_EQ(keelson(apply, config_map("a", "2")), "configmap/a configured\n");
  EXPECT_EQ(kubectl({"get", "cm", "a", "-o", "jsonpath={.data.key} {..manager} {..operation}",
                     "--show-managed-fields"}),
            "2 keelson Apply");
}

TEST_F(Apply, takes_another_managers_field_only_by_force) {
  kubectl({"apply", "--server-side", "-f", "-"}, config_map("a"));
  EXPECT_THAT(refusal(1, {"apply", "-f", "-"}, config_map("a", "2")),
              AllOf(HasSubstr(".data.key"), HasSubstr("--force-conflicts")));
  EXPECT_THAT(
      keelson({"apply", "--force-conflicts", "-f", "-", "-o", "yaml"}, config_map("a", "2")),
      HasSubstr("key: \"2\""));
}

TEST_F(Apply, a_crd_and_its_objects_go_in_one_file_in_any_order) {
  const std::string file = gadget("g", "size: 1") + crd();
  const std::string definition = "customresourcedefinition.apiextensions.k8s.io/gadgets." + group;
  const std::string object = "gadget." + group + "/g";
  EXPECT_THAT(keelson({"apply", "--dry-run=server", "-f", "-"}, file),
              HasSubstr(object + " created, unchecked (server dry run)"));
  EXPECT_EQ(keelson({"apply", "-f", "-"}, file), definition + " created\n" + object + " created\n");

  const std::string newer =
      crd("colour: {type: string}, size: {type: integer}") + gadget("g", "colour: red");
  EXPECT_EQ(keelson({"apply", "-f", "-"}, newer),
            definition + " configured\n" + object + " configured\n");
  EXPECT_EQ(keelson({"delete", "-f", "-", "-o", "name"}, newer), object + "\n" + definition + "\n");
  EXPECT_EQ(keelson({"delete", "-f", "-", "--ignore-not-found"}, newer), "");
}

TEST_F(Apply, carries_on_past_bad_objects_and_repeats_no_secret) {
  const Output output = run({"apply", "-f", "-"}, config_map("a") + config_map("Not_A_Name") + R"(
--- {apiVersion: v1, kind: ConfigMop, metadata: {name: c}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: d}, dtaa: {}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: e, namespace: default}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {generateName: f}}
--- {apiVersion: v1, kind: Secret, metadata: {name: g}, stringData: {pin: 987654}}
--- {apiVersion: v1, kind: Secret, metadata: {name: h}, data: {pin: "987654!"}}
)" + config_map("z"));
  EXPECT_EQ(output.status.code, 1);
  EXPECT_EQ(output.out, "configmap/a created\nconfigmap/z created\n");
  for (const char* part : {"Not_A_Name", "did you mean \"ConfigMap\"", "dtaa", "but -n says",
                           "only with create", "stringData.pin must be a string", "base64"}) {
    EXPECT_THAT(output.err, HasSubstr(part));
  }
  EXPECT_THAT(output.err, Not(HasSubstr("987654")));
}

TEST_F(Apply, reads_folders_and_writes_nothing_if_a_file_is_broken) {
  std::filesystem::create_directories(folder + "/deeper");
  must(write_file(folder + "/b.yml", "\xEF\xBB\xBF" + config_map("b") + "---\r\n"));
  must(write_file(folder + "/a.yaml", config_map("a")));
  must(write_file(folder + "/README.md", "{"));
  must(write_file(folder + "/.hidden.yaml", "{"));
  must(write_file(folder + "/deeper/c.json", "{"));
  EXPECT_THAT(refusal(1, {"apply", "-R", "-f", folder}), HasSubstr("deeper/c.json"));
  EXPECT_EQ(keelson({"apply", "-f", folder}), "configmap/a created\nconfigmap/b created\n");
  EXPECT_THAT(refusal(1, {"apply", "-f", "-"}, "# nothing\n"), HasSubstr("no objects"));
  EXPECT_THAT(refusal(2, {"apply"}), HasSubstr("-f"));
}

using Create = KubeCommands;

TEST_F(Create, generates_names_and_refuses_what_exists) {
  EXPECT_THAT(keelson({"create", "-f", "-"},
                      "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}"),
              testing::MatchesRegex("configmap/a-[a-z0-9]{5} created\n"));
  EXPECT_THAT(refusal(1, {"create", "namespace", ns()}), HasSubstr("already exists"));
  const Output warned =
      run({"create", "--validate=warn", "-f", "-"}, config_map("b") + "dtaa: {}\n");
  EXPECT_EQ(warned.out, "configmap/b created\n");
  EXPECT_EQ(warned.err, "Warning: unknown field \"dtaa\"\n");
}

using Delete = KubeCommands;

TEST_F(Delete, never_takes_a_slip_for_everything) {
  keelson({"create", "-f", "-"}, config_map("a"));
  for (const Words& words : std::vector<Words>{{"delete", "cm"},
                                               {"delete", "cm", ""},
                                               {"delete", "cm/"},
                                               {"delete", "cm", "-l", " "},
                                               {"delete", "cm", "-A"},
                                               {"delete", "cm", "b", "--all"}}) {
    EXPECT_THAT(refusal(2, words), HasSubstr("--help"));
  }
  EXPECT_THAT(refusal(1, {"delete", "-f", "-"}, "{apiVersion: v1, kind: ConfigMap}"),
              HasSubstr("no metadata.name"));
  for (const char* dry_run : {"--dry-run=server", "--dry-run=client"}) {
    const Words words{"delete", "cm", "--all", dry_run};
    EXPECT_EQ(keelson(words), kubectl(words));
  }
  EXPECT_EQ(kubectl({"get", "cm", "-o", "name"}), "configmap/a\n");
}

TEST_F(Delete, takes_only_what_is_selected_and_carries_on_past_what_is_missing) {
  keelson({"create", "-f", "-"}, config_map("a") + config_map("b") + config_map("c"));
  EXPECT_EQ(keelson({"delete", "cm", "-l", "app=b", "-o", "name"}), "configmap/b\n");
  const Output output = run({"delete", "cm", "b", "a"});
  EXPECT_EQ(output.status.code, 1);
  EXPECT_THAT(output.err, HasSubstr("\"b\" not found"));
  EXPECT_EQ(refusal(0, {"delete", "cm", "b", "--ignore-not-found"}), "");
  EXPECT_EQ(kubectl({"get", "cm", "-o", "name"}), "configmap/c\n");
}

TEST_F(Delete, waits_for_finalizers_such_as_that_of_a_cascade) {
  keelson({"create", "-f", "-"}, config_map("a") + config_map("b"));
  keelson({"delete", "cm", "a", "--cascade=orphan", "--wait=false"});
  const Output impatient = run({"delete", "cm", "b", "--cascade", "foreground", "--timeout=100ms"});
  EXPECT_EQ(impatient.status.code, 1);
  EXPECT_THAT(impatient.err, HasSubstr("finalizers"));
  EXPECT_EQ(kubectl({"get", "cm", "-o", "jsonpath={..finalizers[0]}"}),
            "orphan foregroundDeletion");

  const Process patient = start({"delete", "cm", "b", "--cascade=foreground"});
  ASSERT_TRUE(shows("deleted"));
  EXPECT_FALSE(patient.wait(300ms));
  kubectl({"patch", "cm", "b", "--type=merge", "-p", R"({"metadata":{"finalizers":null}})"});
  EXPECT_EQ(patient.wait(60s).value().code, 0);
}

TEST_F(Delete, a_grace_period_of_zero_takes_force) {
  keelson({"create", "-f", "-"}, R"({apiVersion: v1, kind: Pod, metadata: {name: a},
                                     spec: {nodeName: gone, containers: [{name: a, image: a}]}})");
  for (const auto& [asked, given] : {std::pair{"7", "7"}, {"0", "1"}}) {
    keelson({"delete", "pod", "a", "--wait=false", "--grace-period", asked});
    EXPECT_EQ(kubectl({"get", "pod", "a", "-o", "jsonpath={..deletionGracePeriodSeconds}"}), given);
  }
  keelson({"delete", "pod", "a", "--force"});
  EXPECT_EQ(kubectl({"get", "pods", "-o", "name"}), "");
}

}  // namespace
}  // namespace keelson::test
