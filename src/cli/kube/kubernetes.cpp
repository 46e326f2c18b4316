#include "kubernetes.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "../nearest.h"

namespace keelson::cli {
namespace {

// Null if nothing is close.
const Resource* nearest_kind(const Discovery& discovery, std::string_view typed) {
  std::vector<std::string> names;
  std::vector<const Resource*> named;
  for (const DiscoveredResource& entry : discovery.resources) {
    names.insert(names.end(), {entry.resource.plural, entry.singular});
    // A name as short as `ds` is close to almost anything.
    std::ranges::copy_if(entry.short_names, std::back_inserter(names),
                         [](const std::string& name) { return name.size() > 3; });
    named.resize(names.size(), &entry.resource);
  }
  const auto nearest = nearest_word(typed, names);
  return nearest ? named[*nearest] : nullptr;
}

}  // namespace

Result<std::unique_ptr<Backend>> Kubernetes::connect(Config config, bool ns_given,
                                                     std::stop_token stop) {
  config.protobuf = false;  // A field that this build doesn't know must be shown too.
  config.field_manager = "keelson";
  Client client = KEELSON_TRY(Client::create(std::move(config))).with_stop(stop);
  auto discovery = Discovery::fetch(client, stop);
  if (!discovery) {
    Error error = discovery.error();
    error.operation = "ask the API server what it serves";
    return fail(std::move(error));
  }
  return std::make_unique<Kubernetes>(std::move(client), *std::move(discovery), ns_given, stop);
}

Result<std::vector<Resource>> Kubernetes::kinds_called(const std::string& name) const {
  auto found = discovery_.find(name);
  if (found) return std::vector{*found};
  std::vector<Resource> category;
  for (const DiscoveredResource& entry : discovery_.resources) {
    // The best version of each comes first.
    if (std::ranges::count(entry.categories, name) > 0 &&
        std::ranges::count(category, entry.resource.name(), &Resource::name) == 0) {
      category.push_back(entry.resource);
    }
  }
  if (!category.empty()) return category;
  if (const Resource* nearest = nearest_kind(discovery_, name)) {
    found.error().message += "; did you mean " + quote(nearest->plural) + "?";
  }
  return fail(found.error());
}

Result<Scope> Kubernetes::place(const Json& manifest) const {
  const std::string_view kind = manifest["kind"].string_or();
  const Json& metadata = manifest["metadata"];
  Scope scope{.name = std::string(metadata["name"].string_or())};
  const auto refuse = [&](const Error& error) {
    return fail(error.during(printable(kind) + " " + quote(scope.name)));
  };
  for (const std::string field : {"name", "namespace"}) {
    if (!metadata[field].is_null() && !metadata[field].is_string()) {
      return refuse({Code::invalid, "metadata." + field + " must be a string; put it in quotes"});
    }
  }
  auto resource = discovery_.find_kind(manifest["apiVersion"].string_or(), kind);
  if (!resource) {
    const Resource* nearest = nearest_kind(discovery_, kind);
    if (nearest != nullptr && nearest->kind != kind) {
      resource.error().message += "; or did you mean " + quote(nearest->kind) + "?";
    }
    return refuse(resource.error());
  }
  scope.resource = *std::move(resource);
  if (!scope.resource.namespaced) return scope;
  scope.ns = metadata["namespace"].string_or();
  if (scope.ns.empty()) scope.ns = ns();
  if (ns_given_ && scope.ns != ns()) {
    return refuse(
        {Code::invalid, "its namespace is " + quote(scope.ns) + ", but -n says " + quote(ns())});
  }
  return scope;
}

Result<std::vector<Result<Scope>>> Kubernetes::resolve(const Selection& selection) const {
  std::vector<Result<Scope>> scopes;
  for (const auto& [kind, name] : selection.references) {
    const std::vector<Resource> resources = KEELSON_TRY(kinds_called(kind));
    for (const Resource& resource : resources) {
      if (resource.namespaced && selection.all_namespaces && !name.empty()) {
        return fail(Code::invalid,
                    "a name needs one namespace; with -A, use --field-selector "
                    "metadata.name=" +
                        printable(name));
      }
      const Scope scope{resource, resource.namespaced && !selection.all_namespaces ? ns() : "",
                        name, selection.labels, selection.fields};
      const auto same = [&](const Result<Scope>& other) {
        return other->resource == resource && other->name == scope.name;
      };
      if (std::ranges::none_of(scopes, same)) scopes.emplace_back(scope);
    }
  }
  for (const Json& manifest : selection.manifests) {
    Result<Scope> scope = place(manifest);
    // Without a name it would stand for all of its kind.
    if (scope && scope->name.empty()) {
      scope = fail(Code::invalid, "a " + scope->resource.kind + " has no metadata.name");
    }
    scopes.push_back(std::move(scope));
  }
  return scopes;
}

}  // namespace keelson::cli
