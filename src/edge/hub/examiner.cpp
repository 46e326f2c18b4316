#include "hub/examiner.h"

#include <keelson/core/log.h>
#include <keelson/core/names.h>

namespace keelson::edge::hub {

Examiner::Examiner(const Client& client, const Watches& watches, Courier& courier, Clock& clock)
    : client_(client),
      watches_(watches),
      courier_(courier),
      queue_(
          {.backoff = {.initial = std::chrono::milliseconds(50), .limit = std::chrono::seconds(5)},
           .clock = &clock}) {
  constexpr int worker_count = 8;
  for (int started = 0; started < worker_count; ++started) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      while (const auto key = queue_.take(stop)) {
        if (const Result<> confirmed = confirm(key->name, stop)) {
          queue_.forget(*key);
        } else if (queue_.retry(*key) > std::chrono::seconds(2)) {
          log::warn("a node waits for its difference",
                    {{"node", key->name}, {"reason", confirmed.error().text()}});
        }
        queue_.done(*key);
      }
    });
  }
}

Result<> Examiner::confirm(const std::string& node, const std::stop_token& stop) const {
  if (auto trouble = watches_.trouble()) return fail(std::move(*trouble));
  for (const Id& id : courier_.dispute(node, KEELSON_TRY(pods_of(node, stop)))) {
    courier_.settle(node, id, KEELSON_TRY(truth_about(node, id, stop)));
  }
  if (courier_.resume(node)) return {};
  return fail(Code::unavailable, "this hub's watches are behind the API server");
}

// From the server's own cache, as a kubelet's first list is: a consistent one may read every pod.
Result<std::map<Key, std::string>> Examiner::pods_of(const std::string& node,
                                                     const std::stop_token& stop) const {
  std::vector<std::string> namespaces = watches_.scope().namespaces;
  if (namespaces.empty()) namespaces.emplace_back();
  std::map<Key, std::string> uids;
  for (const std::string& ns : namespaces) {
    const List<> pods = KEELSON_TRY(client_.list(
        resource_of(Kind::pod), ns,
        {.field_selector = "spec.nodeName=" + node, .resource_version = "0", .metadata_only = true},
        stop));
    for (const Object& pod : pods.items) uids.emplace(pod.key(), pod.uid());
  }
  return uids;
}

// A list of one name is a consistent read, and needs no further permission.
Result<Digest> Examiner::truth_about(const std::string& node, const Id& id,
                                     const std::stop_token& stop) const {
  const Resource& resource = resource_of(id.kind);
  const bool served =
      !resource.namespaced || (is_dns_label(id.key.ns) && watches_.scope().covers(id.key.ns));
  if (!served || !is_dns_subdomain(id.key.name)) return Digest();
  const Result<List<>> found = client_.with_json().list(
      resource, id.key.ns, {.field_selector = "metadata.name=" + id.key.name}, stop);
  if (!found && found.error().code != Code::not_found) return fail(found.error());
  if (!found || found->items.empty()) return Digest();
  const Catalog::Entry entry = Catalog::describe(id.kind, found->items.front(), {});
  return id.kind != Kind::pod || entry.node == node ? entry.digest : Digest();
}

}  // namespace keelson::edge::hub
