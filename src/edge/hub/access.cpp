#include "hub/access.h"

#include <algorithm>

#include <keelson/core/text.h>

namespace keelson::edge::hub {
namespace {

constexpr std::string_view signing_requests = "certificatesigningrequests.certificates.k8s.io";
constexpr std::string_view node_leases = "leases.coordination.k8s.io";

// Those annotations are the administrator's and the hub's. A status patch can reach them too, and
// so can one that replaces or clears anything around them.
bool spares_our_annotations(const Json& body) {
  const auto merges = [](const Json& part) {
    return part.is_object() && !part.contains("$patch") && !part.contains("$retainKeys");
  };
  if (!merges(body)) return false;
  if (!body.contains("metadata")) return true;
  const Json& metadata = body["metadata"];
  if (!merges(metadata)) return false;
  if (!metadata.contains("annotations")) return true;
  return merges(metadata["annotations"]) &&
         std::ranges::none_of(metadata["annotations"].members(), [](const auto& each) {
           return each.first.find("keelson.dev/") != std::string::npos;
         });
}

// It changes neither what the event is about nor who reported it.
bool only_repeats_an_event(const Json& patch) {
  return std::ranges::all_of(patch.members(), [](const auto& each) {
    const std::string& field = each.first;
    return field == "count" || field == "lastTimestamp" || field == "message" || field == "series";
  });
}

class AccessRules {
 public:
  AccessRules(const Catalog& catalog, const Scope& scope, const Audience& audience,
              const ApiCall& call)
      : catalog_(catalog), scope_(scope), audience_(audience), call_(call) {}

  [[nodiscard]] bool is_event() const {
    return call_.resource == "events" || call_.resource == "events.events.k8s.io";
  }

  [[nodiscard]] bool allowed() const {
    const std::string& method = call_.request.method;
    if (call_.resource.empty()) return method == "GET";
    if (method == "POST") {
      if (call_.key.name.empty()) return may_create();
      return call_.resource == "serviceaccounts" && call_.subresource == "token" && may_get_token();
    }
    if (call_.key.name.empty()) return method == "DELETE" && selects_its_slices();
    if (call_.subresource == "status") {
      return may_patch({Kind::node, Kind::pod, Kind::claim});
    }
    if (!call_.subresource.empty()) return false;
    if (call_.resource == node_leases) return is_its_lease(call_.key.name);
    if (method == "GET") return may_read();
    if (method == "DELETE") return is_its_own({Kind::pod, Kind::csi_node});
    if (is_event()) {
      return method == "PATCH" && is_about_its_own() && only_repeats_an_event(call_.object);
    }
    return may_patch({Kind::node}) || is_its_own({Kind::csi_node});
  }

 private:
  [[nodiscard]] bool is_its_own(std::initializer_list<Kind> kinds) const {
    const auto kind = kind_named(call_.resource);
    return kind && std::ranges::find(kinds, *kind) != kinds.end() &&
           catalog_.entitled(audience_, {*kind, call_.key});
  }

  [[nodiscard]] bool may_patch(std::initializer_list<Kind> kinds) const {
    return call_.request.method == "PATCH" && is_its_own(kinds) &&
           spares_our_annotations(call_.object);
  }

  [[nodiscard]] bool is_its_lease(std::string_view name) const {
    return call_.key.ns == "kube-node-lease" && name == audience_.node;
  }

  // A kubelet starts by deleting the ResourceSlices of its node.
  [[nodiscard]] bool selects_its_slices() const {
    const auto& query = call_.request.query;
    const auto selector =
        std::ranges::find_if(query, [](const auto& each) { return each.first == "fieldSelector"; });
    return call_.resource == "resourceslices.resource.k8s.io" && selector != query.end() &&
           selector->second.find('\\') == std::string::npos &&
           std::ranges::count(split(selector->second, ','), "spec.nodeName=" + audience_.node) > 0;
  }

  [[nodiscard]] bool may_read() const {
    if (const auto kind = kind_named(call_.resource)) return is_its_own({*kind});
    if (call_.resource == signing_requests) return true;  // See check_answer.
    return call_.resource == "serviceaccounts" &&
           catalog_.references().needs(audience_.node,
                                       {Reference::Kind::service_account, call_.key});
  }

  [[nodiscard]] bool may_create() const {
    const Json& object = call_.object;
    const std::string_view name = object["metadata"]["name"].string_or();
    const auto kind = kind_named(call_.resource);
    if (kind == Kind::node || kind == Kind::csi_node) {
      return name == audience_.node && spares_our_annotations(object);
    }
    if (kind == Kind::pod) {
      return scope_.covers(call_.key.ns) &&
             object["spec"]["nodeName"].string_or() == audience_.node &&
             object["metadata"]["annotations"].contains("kubernetes.io/config.mirror");
    }
    if (call_.resource == node_leases) return is_its_lease(name);
    if (is_event()) return may_report();
    // A client certificate would take the node past the hub, and outlast its revocation.
    if (call_.resource == signing_requests) {
      return object["spec"]["signerName"].string_or() == "kubernetes.io/kubelet-serving";
    }
    return call_.resource == "tokenreviews.authentication.k8s.io" ||
           call_.resource == "subjectaccessreviews.authorization.k8s.io";
  }

  [[nodiscard]] bool may_get_token() const {
    const Json& bound = call_.object["spec"]["boundObjectRef"];
    const Catalog::Entry* pod =
        catalog_.find({Kind::pod, {call_.key.ns, std::string(bound["name"].string_or())}});
    if (bound["kind"].string_or() != "Pod" || pod == nullptr || pod->node != audience_.node ||
        bound["uid"].string_or() != pod->uid) {
      return false;
    }
    return std::ranges::binary_search(catalog_.references().needed_by_pod(pod->uid),
                                      Reference{Reference::Kind::service_account, call_.key});
  }

  // The API server lets a node write any event at all.
  [[nodiscard]] bool may_report() const {
    const Json& event = call_.object;
    const bool old_form = call_.resource == "events";
    const Json& host = event[old_form ? "source" : "deprecatedSource"]["host"];
    if (!host.string_or().empty() && host.string_or() != audience_.node) return false;
    const Json& subject = event[old_form ? "involvedObject" : "regarding"];
    const Key key{std::string(subject["namespace"].string_or()),
                  std::string(subject["name"].string_or())};
    for (const Kind kind : {Kind::node, Kind::pod, Kind::claim, Kind::volume}) {
      if (subject["kind"].string_or() != resource_of(kind).kind) continue;
      // An event from a backlog may have outlived its pod.
      const bool gone =
          kind == Kind::pod && scope_.covers(key.ns) && catalog_.find({kind, key}) == nullptr;
      return gone || catalog_.entitled(audience_, {kind, key});
    }
    return false;
  }

  // An event is named after its subject.
  [[nodiscard]] bool is_about_its_own() const {
    const Key subject{call_.key.ns, call_.key.name.substr(0, call_.key.name.rfind('.'))};
    return (subject.ns == "default" && subject.name == audience_.node) ||
           catalog_.entitled(audience_, {Kind::pod, subject});
  }

  const Catalog& catalog_;
  const Scope& scope_;
  const Audience& audience_;
  const ApiCall& call_;
};

Failure not_for_node(const std::string& node, const ApiCall& call) {
  return fail(Code::forbidden, "node " + quote(node) + " may not " + call.request.method + " " +
                                   call.request.path +
                                   ": a node reaches only its own objects and those of its pods");
}

}  // namespace

Result<> check_access(const Catalog& catalog, const Scope& scope, const Audience& audience,
                      const ApiCall& call) {
  const AccessRules rules(catalog, scope, audience, call);
  if (rules.allowed()) return {};
  const bool unknown_pod =
      call.resource == "pods" && !catalog.entitled(audience, {Kind::pod, call.key});
  if (!call.key.name.empty() && (unknown_pod || rules.is_event())) {
    return fail(Code::not_found, call.resource + " " + quote(call.key.text()) +
                                     " not found among those of node " + quote(audience.node));
  }
  return not_for_node(audience.node, call);
}

Result<> check_answer(const std::string& node, const ApiCall& call, std::string_view body) {
  if (call.resource != signing_requests) return {};
  const Json request = Json::parse(body).value_or(Json());
  if (request["spec"]["username"].string_or() == user_of(node)) return {};
  return not_for_node(node, call);
}

std::string user_of(const std::string& node) { return "system:node:" + node; }

}  // namespace keelson::edge::hub
