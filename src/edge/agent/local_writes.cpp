#include "agent/local_writes.h"

#include <utility>

#include <keelson/core/text.h>

#include "agent/edits.h"
#include "agent/endpoints.h"
#include "agent/kinds.h"

namespace keelson::edge::agent {
namespace {

/// What the API server takes.
constexpr std::size_t max_object_bytes = std::size_t{3} << 20;

Result<> check_preconditions(const Entry& entry, const Json& wanted) {
  const std::string_view uid = wanted["uid"].string_or();
  if (!uid.empty() && uid != entry.uid) {
    return fail(Code::conflict,
                "precondition failed: the UID is " + entry.uid + ", not " + quote(uid));
  }
  const std::string_view version = wanted["resourceVersion"].string_or();
  if (!version.empty() && version != std::to_string(entry.version)) {
    return fail(Code::conflict, "the object has been modified: read it and try again");
  }
  return {};
}

Result<> commit_and_answer(Holdings& holdings, const Exchange& exchange, const ObjectId& id,
                           Entry entry, Json object, int status) {
  const std::string text = object.dump();
  if (text.size() > max_object_bytes) return fail(Code::limit_exceeded, "an object may take 3 MiB");
  // One field of the wrong type would keep the kubelet from reading any list of this kind.
  if (const auto readable = Object::from_json_text(text); !readable) {
    return fail(Code::invalid, readable.error().message);
  }
  Transaction transaction(holdings);
  transaction.put(id, std::move(entry), std::move(object));
  KEELSON_TRY(correct_endpoints(transaction));
  // A pod that has ended must not run again after a power cut.
  KEELSON_TRY(transaction.commit(Durability::at_once));
  return exchange.answer(status, KEELSON_TRY(holdings.body(id)));
}

}  // namespace

Result<> edit_locally(Holdings& holdings, const Exchange& exchange) {
  const ObjectId& id = exchange.route.id;
  Entry entry = *holdings.visible(id);
  const Json before = KEELSON_TRY(holdings.object(id));
  const Json wanted =
      KEELSON_TRY(exchange.request.method == "PUT" ? exchange.body() : exchange.patched(before));
  KEELSON_TRY(check_preconditions(entry, wanted["metadata"]));
  Json after = with_writable_parts(id.resource, before, wanted);
  if (after == before) return exchange.answer(200, before.dump());
  note_edits(entry.unsent.touched, before, after);
  return commit_and_answer(holdings, exchange, id, std::move(entry), std::move(after), 200);
}

Result<> create_locally(Holdings& holdings, const Exchange& exchange) {
  const Json wanted = KEELSON_TRY(exchange.body());
  const ObjectId id{csi_nodes, {}, holdings.node()};
  if (wanted["metadata"]["name"].string_or() != id.name) {
    return fail(Code::forbidden, "only this node's own CSINode can be created here");
  }
  if (holdings.entry(id) != nullptr) return fail(Code::already_exists, "the CSINode exists");
  const Resource& resource = *find_kind(csi_nodes)->resource;
  Json object = Json::object({{"apiVersion", resource.api_version()},
                              {"kind", resource.kind},
                              {"metadata", Json::object({{"name", id.name}})}});
  return commit_and_answer(holdings, exchange, id, {.unsent = {.creation = true}},
                           with_writable_parts(csi_nodes, std::move(object), wanted), 201);
}

Result<> delete_locally(Holdings& holdings, const Exchange& exchange) {
  const ObjectId& id = exchange.route.id;
  if (holdings.visible(id) == nullptr) return no_such(id);
  Entry entry = *holdings.visible(id);
  const Json options = exchange.request.body.empty() ? Json() : KEELSON_TRY(exchange.body());
  if (options["gracePeriodSeconds"].int_or(-1) != 0 || !options["dryRun"].empty()) {
    return fail(
        Code::invalid,
        "the edge agent takes only a kubelet's deletion of a pod, with a grace period of 0");
  }
  KEELSON_TRY(check_preconditions(entry, options["preconditions"]));
  entry.hidden = true;
  entry.unsent.deletion = true;
  Json object = KEELSON_TRY(holdings.object(id));
  return commit_and_answer(holdings, exchange, id, std::move(entry), std::move(object), 200);
}

}  // namespace keelson::edge::agent
