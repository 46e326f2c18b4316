#include "agent/delivery.h"

#include <utility>

#include <keelson/core/text.h>

#include "agent/edits.h"
#include "agent/endpoints.h"
#include "agent/kinds.h"
#include "agent/strategic_merge.h"

namespace keelson::edge::agent {
namespace {

Result<Json> with_recent_writes(Json object, const ObjectId& id, const Entry& entry,
                                std::span<const RecentWrite> writes) {
  for (const RecentWrite& write : writes) {
    if (write.id != id || write.origin_version <= entry.origin_version) continue;
    const Json patch = KEELSON_TRY(Json::parse(write.patch));
    if (patch["metadata"]["uid"].string_or() != entry.uid) continue;
    object = KEELSON_TRY(apply_strategic_patch(std::move(object), patch));
  }
  return object;
}

// The node controller does this to the pods of a silent node. The kubelet would put it right within
// ten seconds, but until then the pod would be out of its Services here too.
bool wrongly_marked_unready(const Json& held, const Json& delivered) {
  return is_ready(held) && !is_ready(delivered) &&
         delivered["status"]["phase"].string_or() == "Running";
}

Result<> take_put(Transaction& transaction, const Put& put, const Circumstances& circumstances) {
  const ObjectId& id = put.id;
  auto parsed = put.object.json();
  if (!put.object || !parsed || id.name.empty() ||
      (id.resource + id.ns + id.name).find('/') != std::string::npos) {
    return fail(Code::invalid, "the hub sent " + quote(id.resource + ' ' + id.ns + '/' + id.name) +
                                   " in a form that can't be read");
  }
  Json object = *std::move(parsed);
  object["metadata"].erase("managedFields");
  Entry entry{.uid = std::string(put.object.uid()),
              .digest = put.digest,
              .origin_version = version_of(object)};
  const Entry* held = transaction.entry(id);
  if (held != nullptr && (held->uid == entry.uid || held->uid.empty())) {
    entry.hidden = held->hidden;
    entry.unsent = {.touched = held->unsent.touched, .deletion = held->unsent.deletion};
    object =
        KEELSON_TRY(with_recent_writes(std::move(object), id, entry, circumstances.recent_writes));
    const bool vouched_for = id.resource == pods && circumstances.kubelet_alive;
    if (vouched_for || !entry.unsent.touched.empty()) {
      const Json local = KEELSON_TRY(transaction.object(id));
      if (vouched_for && wrongly_marked_unready(local, object)) {
        entry.unsent.touched["status"]["conditions"]["Ready"]["status"] = true;
      }
      object = KEELSON_TRY(
          apply_strategic_patch(std::move(object), patch_of_edits(entry.unsent.touched, local)));
    }
  }
  transaction.put(id, std::move(entry), std::move(object));
  return {};
}

}  // namespace

Result<> take_delivery(Transaction& transaction, const Delivery& delivery,
                       const Circumstances& circumstances) {
  for (const ObjectId& id : delivery.removals) transaction.remove(id);
  for (const Put& put : delivery.puts) KEELSON_TRY(take_put(transaction, put, circumstances));
  return correct_endpoints(transaction);
}

}  // namespace keelson::edge::agent
