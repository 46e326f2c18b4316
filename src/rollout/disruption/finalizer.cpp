#include "finalizer.h"

#include <algorithm>

#include <fmt/format.h>

#include "disruption.h"
#include "writes.h"

namespace keelson::rollout::disruption {
namespace {

bool is_held_by_us(const Document& object) {
  return holds(object, drain_finalizer) || holds(object, inherited_finalizer);
}

}  // namespace

bool holds(const Document& object, std::string_view finalizer) {
  const Json::Items& all = object.json["metadata"]["finalizers"].items();
  return std::ranges::find(all, Json(finalizer)) != all.end();
}

bool needs_teardown(const Document& object) {
  return object.terminating && is_held_by_us(object) && !holds(object, "orphan");
}

Result<Next> settle_finalizers(const Client& client, const Resource& resource,
                               const Document* object, const std::stop_token& stop) {
  if (object == nullptr ||
      (object->terminating ? !is_held_by_us(*object) : holds(*object, drain_finalizer))) {
    return Next::done();
  }
  Json patch = writes::if_unchanged(*object);
  Json& all = patch["metadata"]["finalizers"] = object->json["metadata"]["finalizers"];
  if (object->terminating) {
    std::erase_if(all.edit_items(), [](const Json& each) {
      return each == drain_finalizer || each == inherited_finalizer;
    });
  } else {
    all.push_back(drain_finalizer);
  }
  KEELSON_TRY(send_unless_outdated(
      client, {Write::patch(resource, object->key, Patch::merge(std::move(patch)))}, stop));
  return Next::done();
}

Result<List<>> list_labelled(const Client& client, const Resource& resource, std::string_view label,
                             const Document& owner, const std::stop_token& stop) {
  return client.list(resource, owner.key.ns,
                     {.label_selector = fmt::format("{}={}", label, label_value(owner.key.name)),
                      .metadata_only = true},
                     stop);
}

Result<std::vector<Object>> list_owned(const Client& client, const Resource& resource,
                                       std::string_view label, const Document& owner,
                                       const std::stop_token& stop) {
  std::vector<Object> found =
      KEELSON_TRY(list_labelled(client, resource, label, owner, stop)).items;
  std::erase_if(found, [&](const Object& each) { return owner_family(each) != owner.uid; });
  return found;
}

Result<> send_unless_outdated(const Client& client, const std::vector<Write>& all,
                              const std::stop_token& stop) {
  for (const Result<Object>& answer : client.send_all(all, {.concurrency = 64}, stop)) {
    if (!answer && !failed_with(answer, Code::conflict) && !failed_with(answer, Code::not_found)) {
      return fail(answer.error());
    }
  }
  return {};
}

}  // namespace keelson::rollout::disruption
