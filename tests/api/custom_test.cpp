// Checks the views and builders that keelson_add_crd makes, and the generator's errors.

#include <filesystem>
#include <future>
#include <thread>

#include <gadget_api.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sharding_api.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/runtime/manager.h>

#include "support/cluster.h"

namespace gadgets::v1 {
namespace {

using namespace keelson;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

Gadget gadget_of(const Json& json) { return Gadget(must(keelson::Object::from_json(json))); }

Gadget gadget_with_spec(const std::string& yaml) {
  return gadget_of(GadgetBuilder("a").set("spec", must(parse_yaml_document(yaml))));
}

class CustomKinds : public test::ClusterTest {
 protected:
  void install(const std::string& manifest) const {
    kubectl({"apply", "--server-side", "-f", manifest});
    kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  }
};

TEST_F(CustomKinds, what_a_builder_sends_the_views_read_back) {
  install("tests/api/data/gadgets.yaml");
  const Time since = must(parse_time("2024-05-06T07:08:09Z"));
  const Json anything = Json::array({1, Json::object({{"a", true}})});
  const auto api = test::client().api<Gadget>(ns());
  const Gadget gadget = must(
      api.apply(GadgetBuilder("a")
                    .key_("root")
                    .description("before the metadata")
                    .spec(GadgetSpecBuilder()
                              .size(3)
                              .big(9007199254740993)
                              .ratio(0.5)
                              .enabled(false)
                              .text("<é> \"quoted\"\n")
                              .secret(std::string_view("\0\xff", 2))
                              .since(since)
                              .port("http")
                              .memory("1Gi")
                              .tags({"a", ""})
                              .matrix({{1, 2}, {}, {3}})
                              .add_groups("admins", {"x", "y"})
                              .add_parts(GadgetSpecPartsBuilder().name("p").count(0))
                              .add_by_name("n", GadgetSpecByName_2Builder().count(7))
                              .anything(anything)
                              .template_(GadgetSpecTemplateBuilder().known("k").set("unknown", 1))),
                {.validation = WriteOptions::Validation::strict}));

  const GadgetSpec spec = gadget.spec();
  EXPECT_EQ(gadget.key_(), "root");
  EXPECT_EQ(gadget.description(), "before the metadata");
  EXPECT_EQ(spec.size(), 3);
  EXPECT_EQ(spec.big(), 9007199254740993);
  EXPECT_EQ(spec.ratio(), 0.5);
  EXPECT_EQ(spec.enabled(), false);
  EXPECT_EQ(spec.text(), "<é> \"quoted\"\n");
  EXPECT_EQ(spec.secret(), std::string_view("\0\xff", 2));
  EXPECT_EQ(spec.since(), since);
  EXPECT_EQ(spec.port(), IntOrString("http"));
  EXPECT_EQ(spec.memory().value().units(), 1 << 30);
  EXPECT_THAT(spec.tags(), ElementsAre("a", ""));
  EXPECT_THAT(spec.matrix(), ElementsAre(ElementsAre(1, 2), ElementsAre(), ElementsAre(3)));
  EXPECT_THAT(spec.groups().get("admins").value(), ElementsAre("x", "y"));
  EXPECT_EQ(spec.parts()[0].count(), 0);
  EXPECT_EQ(spec.by_name().get("n").value().count(), 7);
  EXPECT_EQ(must(spec.anything().json()), anything);
  EXPECT_EQ(spec.template_().known(), "k");
  EXPECT_EQ(must(spec.template_().json()).get("unknown"), 1);
  EXPECT_FALSE(gadget.status());

  const auto older = must(test::client().api<gadgets::v1alpha1::Gadget>(ns()).get("a"));
  EXPECT_EQ(older.spec().size(), 3);
  const Gadget mistaken(older);
  EXPECT_FALSE(mistaken.spec());
  const auto cluster_wide =
      must(test::client().api<Object>(ns()).create(ObjectBuilder(ns()).set("free", 1)));
  EXPECT_EQ(cluster_wide.ns(), "");
}

TEST_F(CustomKinds, a_controller_reconciles_them_from_a_typed_cache) {
  install("tests/api/data/gadgets.yaml");
  const auto api = test::client().api<Gadget>(ns());
  Manager manager(test::client().with_own_hooks(), {.ns = ns()});
  Cache<Gadget>& cache = manager.cache<Gadget>();
  manager.controller("gadgets")
      .reconciles<Gadget>(generation_changed)
      .run([&](const Key& key) -> Result<Next> {
        const Gadget gadget = cache.get(key);
        KEELSON_TRY(api.apply_status(
            GadgetBuilder(key.name).status(GadgetStatusBuilder().seen(gadget.spec().size()))));
        return Next::done();
      });
  const std::jthread running([&](std::stop_token stop) { EXPECT_TRUE(manager.run(stop)); });

  for (const int size : {4, 0}) {
    must(api.apply(GadgetBuilder("a").spec(GadgetSpecBuilder().size(size))));
    EXPECT_TRUE(test::eventually([&] {
      const Gadget gadget = cache.get({ns(), "a"});
      return gadget.status().seen() == size;
    }));
  }
}

TEST_F(CustomKinds, keelsons_own_list_of_crds_has_views_and_builders) {
  install("deploy/crds.yaml");
  kubectl({"apply", "-f", "examples/rollingset.yaml"});
  const auto api = test::client().api<sharding::v1::RollingSet>(ns());
  const auto set = must(api.list()).items.at(0);
  const Json spec = must(set.json())["spec"];
  EXPECT_EQ(Json(set.spec().replicas()), spec["replicas"]);
  EXPECT_EQ(set.spec().template_().spec().containers()[0].image(),
            spec["template"]["spec"]["containers"][0]["image"].string_or());
  const auto paused =
      must(api.apply(sharding::v1::RollingSetBuilder(set.name())
                         .spec(sharding::v1::RollingSetSpecBuilder().paused(true))));
  EXPECT_EQ(paused.spec().paused(), true);
}

TEST(CustomViews, awkward_names_each_get_an_accessor_of_their_own) {
  const auto names = GadgetSpecNamesBuilder()
                         .field("")
                         .field_2fa("2fa")
                         .class_("class")
                         .ns("namespace")
                         .errno_("errno")
                         .foo_bar("foo-bar")
                         .foo_bar_2("fooBar")
                         .foo_bar_3("foo_bar")
                         .has_foo_bar("hasFooBar")
                         .json_("json")
                         .set_("set")
                         .put("put")
                         .bytes("bytes")
                         .a_b_c("a\"b\\c?\?/é");
  EXPECT_EQ(names.json().size(), 14U);
  for (const auto& [name, value] : names.json().members()) EXPECT_EQ(value, name);

  const Gadget gadget = gadget_of(GadgetBuilder("a").spec(GadgetSpecBuilder().names(names)));
  EXPECT_EQ(gadget.spec().names().foo_bar_2(), "fooBar");
  EXPECT_EQ(gadget.spec().names().has_foo_bar(), "hasFooBar");
  EXPECT_TRUE(gadget.spec().names().has_foo_bar_());
  EXPECT_EQ(gadget.spec().names().a_b_c(), "a\"b\\c?\?/é");
}

TEST(CustomViews, null_and_values_from_another_schema_read_as_absent) {
  const Gadget gadget = gadget_with_spec(
      "{size: 2, big: text, text: null, since: never, port: 1.5, tags: [a, 1, null, b], matrix: 7,"
      " parts: [3], groups: {a: 1}, template: []}");
  const GadgetSpec spec = gadget.spec();
  EXPECT_EQ(spec.size(), 2);
  EXPECT_EQ(spec.big(), std::nullopt);
  EXPECT_FALSE(spec.has_text());
  EXPECT_EQ(spec.since(), std::nullopt);
  EXPECT_EQ(spec.port(), std::nullopt);
  EXPECT_THAT(spec.tags(), ElementsAre("a", "", "", "b"));
  EXPECT_TRUE(spec.matrix().empty());
  EXPECT_FALSE(spec.parts()[0]);
  EXPECT_FALSE(spec.groups().get("a").value());
  EXPECT_FALSE(spec.template_());
  EXPECT_EQ(must(gadget.json())["spec"]["big"], "text");
}

TEST(CustomViews, last_as_long_as_any_handle_and_are_shared_between_threads) {
  const keelson::Object untyped = gadget_with_spec("{text: kept}");
  const auto read = [&] {
    const Gadget typed(untyped);
    return typed.spec().text();
  };
  auto other = std::async(std::launch::async, read);
  const std::string_view text = read();
  EXPECT_EQ(text, "kept");
  EXPECT_EQ(static_cast<const void*>(other.get().data()), text.data());

  const Gadget empty;
  EXPECT_FALSE(empty.spec());
}

class CrdGenerator : public testing::Test {
 protected:
  ~CrdGenerator() override { std::filesystem::remove_all(folder_); }

  // The header, or else the error.
  std::string generate(const std::string& manifest, const std::string& ns = "a::b") const {
    std::filesystem::create_directories(folder_);
    must(write_file(folder_ + "/crd.yaml", manifest));
    const Output output = must(run_process({.program = test::built_program("keelson-generate"),
                                            .arguments = {"crd", ns, "out.h", "crd.yaml"},
                                            .directory = folder_}));
    EXPECT_EQ(output.status.code, output.err.empty() ? 0 : 1);
    return output.status.ok() ? must(read_file(folder_ + "/out.h")) : output.err;
  }

  std::string with(const std::string& before, const std::string& after) const {
    return generate(std::string(sample_).replace(sample_.find(before), before.size(), after));
  }

  const std::string sample_ = must(read_file("tests/api/data/gadgets.yaml"));

 private:
  std::string folder_ = testing::TempDir() + "keelson-crd-" + std::to_string(getpid());
};

TEST_F(CrdGenerator, reads_a_file_saved_on_windows_or_as_json_like_a_clean_one) {
  const std::string clean = generate(sample_);
  ASSERT_THAT(clean, HasSubstr("namespace a::b::v1alpha1"));
  std::string windows = "\xef\xbb\xbf---\r\n";
  for (const char c : sample_) windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_TRUE(generate(windows + "---\r\n") == clean);
  const Json list = Json::object(
      {{"apiVersion", "v1"}, {"kind", "List"}, {"items", must(parse_manifest(sample_))}});
  EXPECT_TRUE(generate(list.pretty()) == clean);
}

TEST_F(CrdGenerator, a_title_names_one_class_for_all_objects_with_the_same_fields) {
  const auto pair = [&](const std::string& title, const std::string& second_type) {
    const auto object = [&](const std::string& type) {
      return "{title: '" + title + "', type: object, properties: {x: {type: " + type + "}}}";
    };
    return with("{type: number}", "{type: object, properties: {a: " + object("string") +
                                      ", b: " + object(second_type) + "}}");
  };
  EXPECT_THAT(pair("keelson:Point", "string"), HasSubstr("::Point b() const"));
  EXPECT_THAT(pair("Point", "string"), HasSubstr("::GadgetSpecRatioB b() const"));
  EXPECT_THAT(pair("keelson:core.v1.Sysctl", "string"),
              HasSubstr("b(const ::keelson::core::v1::SysctlBuilder& v)"));
  EXPECT_THAT(pair("keelson:Point", "integer"), HasSubstr("different fields"));
  EXPECT_THAT(pair("keelson:a b", "string"), HasSubstr("write keelson:Name"));
}

TEST_F(CrdGenerator, says_where_a_schema_is_wrong_and_what_to_do) {
  EXPECT_EQ(with("{type: number}", "{type: float}"),
            "keelson-generate: crd.yaml: CRD \"gadgets.test.keelson.dev\": version v1: "
            "Gadget.spec.ratio has the type \"float\": use object, array, string, integer, number "
            "or boolean\n");
  EXPECT_THAT(with("{type: number}", "{}"), HasSubstr("spec.ratio needs a type"));
  EXPECT_THAT(with("{type: number}", "number"), HasSubstr("spec.ratio must be a schema"));
  EXPECT_THAT(with("{type: number}", "{$ref: a}"), HasSubstr("spec.ratio uses $ref"));
  EXPECT_THAT(with("{type: number}", "{type: array}"), HasSubstr("needs one schema in items"));
  EXPECT_THAT(with("{type: number}", "{type: number"), HasSubstr("line "));
  EXPECT_THAT(with("k8s.io/v1", "k8s.io/v1beta1"), HasSubstr("convert the CRD"));
  EXPECT_THAT(with("scope: Namespaced", "scope: namespaced"), HasSubstr("Namespaced or Cluster"));
  EXPECT_THAT(with("kind: Gadget", "kind: 'A; B'"), HasSubstr("spec.names.kind is \"A; B\""));
  EXPECT_THAT(with("openAPIV3Schema", "openApiSchema"), HasSubstr("v1alpha1 needs a schema."));
  EXPECT_THAT(generate(sample_ + "---\n" + sample_), HasSubstr("is defined twice"));
  EXPECT_THAT(generate(""), HasSubstr("crd.yaml holds no CustomResourceDefinition"));
  EXPECT_THAT(generate(sample_, "my-api"), HasSubstr("can't be a namespace"));
}

}  // namespace
}  // namespace gadgets::v1
