// Tries every verb on every kind, and compares what is refused with the table in the docs.

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "sites.h"

namespace keelson::scheduler {
namespace {

std::string documented_verbs(const std::string& backend, Kind kind) {
  const std::string page = must(read_text_file("docs/scheduler.md"));
  std::size_t column = 0;
  for (const std::string_view line :
       split(std::string_view(page).substr(page.find("## Kinds and verbs")), '\n')) {
    const auto cells = split(line, '|');
    if (column != 0 && cells.size() > column && find_kind(trim(cells[1])) == kind)
      return std::string(trim(cells[column]));
    for (std::size_t i = 0; column == 0 && i < cells.size(); ++i) {
      if (cells[i].find("`" + backend + "`") != std::string_view::npos) column = i;
    }
  }
  return "no row";
}

Json sample_of(Kind kind, const std::string& name) {
  const Metadata metadata{.name = name};
  if (kind == Kind::node) return to_manifest(Node{metadata, true});
  if (kind == Kind::ns) return to_manifest(Namespace{metadata});
  if (kind == Kind::config) return to_manifest(config_named(name));
  if (kind == Kind::service)
    return to_manifest(Service{metadata, {{.port = 80}}, {{"app", "served"}}});
  if (kind == Kind::pod) return to_manifest(Pod{metadata, pod_running("sleep 9999")});
  Workload workload = workload_running(name);
  workload.kind = kind;
  // A DaemonSet would wait for the node that the test invents.
  if (kind == Kind::daemon_set)
    workload.pod_template.spec.node_selector = {{"kubernetes.io/os", "linux"}};
  return to_manifest(workload);
}

/// Reads on until that change to that object.
bool hears(Watch<Json>& watch, Change change, const std::string& name, const Json& label = {}) {
  while (const auto event = watch.next({}, 90s)) {
    if (event->type == change && key_of(event->object).name == name &&
        event->object["metadata"]["labels"]["edited"] == label) {
      return true;
    }
  }
  return false;
}

/// Gives the verbs that aren't refused, each of which has been seen to have its effect.
std::string try_verbs(const Site& site, const KindInfo& kind) {
  const Objects<Json> objects = site.scheduler.manifests(kind.kind);
  std::string name = std::string(kind.short_name) + "-" + site.settings.ns;
  std::string refused;
  const auto works = [&](const char* verb, const auto& result) {
    if (!is_unsupported(result)) return (void)must(result), true;
    EXPECT_THAT(said(result),
                AllOf(HasSubstr(site.backend), HasSubstr(kind.name), HasSubstr(verb)));
    refused += (refused.empty() ? "" : ", ") + std::string(verb);
    return false;
  };

  auto watch = must(objects.watch());
  const Json sample = sample_of(kind.kind, name);
  const bool created = works("create", objects.create(sample, {.dry_run = true}));
  if (created) {
    EXPECT_TRUE(failed_with(objects.get(name), Code::not_found));
    must(objects.create_from_yaml(to_yaml(sample)));
    EXPECT_TRUE(failed_with(objects.create(sample), Code::already_exists));
  } else {
    name = key_of(must(objects.list()).items.at(0)).name;
  }
  EXPECT_TRUE(hears(watch, Change::added, name));
  EXPECT_EQ(must(objects.list({.field_selector = "metadata.name=" + name})).items.size(), 1);
  if (kind.workload) {
    EXPECT_EQ(site.await(name, kind.kind).status.ready, 1);
    EXPECT_EQ(site.pods_of(name).size(), 1);
  }

  const Json uid = must(objects.get(name)).get("metadata")["uid"];
  Result<Json> updated = fail(Code::conflict, "");
  while (failed_with(updated, Code::conflict)) {
    Json manifest = must(objects.get(name));
    manifest["metadata"]["labels"]["edited"] = "yes";
    updated = objects.update(manifest);
  }
  const Json label = works("update", updated) ? "yes" : Json();
  EXPECT_EQ(must(objects.get(name)).get("metadata")["labels"]["edited"], label);
  // Docker can't relabel a container.
  const bool replaced = site.backend == "docker_compose" && kind.kind == Kind::pod;
  EXPECT_EQ(must(objects.get(name)).get("metadata")["uid"] != uid, replaced);
  EXPECT_TRUE(label.is_null() ||
              hears(watch, replaced ? Change::added : Change::modified, name, label));

  // The only node is needed by later tests. Nomad's own tests delete one for real.
  if (works("delete", objects.remove(name, {.dry_run = true})) && created) {
    must(objects.get(name));
    must(objects.remove(name));
    EXPECT_TRUE(hears(watch, Change::deleted, name, label));
    EXPECT_TRUE(failed_with(objects.get(name), Code::not_found));
    EXPECT_TRUE(failed_with(objects.remove(name), Code::not_found));
  }
  return refused.empty() ? "all" : "all but " + refused;
}

TEST_F(Conformance, every_verb_on_every_kind_does_what_the_docs_table_says) {
  on_each_backend([](const Site& site) {
    must(site.scheduler.deployments().create(workload_running("served")));
    for (const KindInfo& kind : kinds) {
      SCOPED_TRACE(kind.name);
      EXPECT_EQ(try_verbs(site, kind), documented_verbs(site.backend, kind.kind));
    }
  });
}

}  // namespace
}  // namespace keelson::scheduler
