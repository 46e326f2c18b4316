#include "edge/agent/rig.h"

#include <utility>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

namespace keelson::test::agent {

std::vector<std::string> Answer::item_names() const {
  const Json list = json();
  if (!list["items"].is_array()) throw std::runtime_error("not a list: " + body);
  std::vector<std::string> names;
  for (const Json& item : list["items"].items()) {
    names.emplace_back(item["metadata"]["name"].string_or());
  }
  return names;
}

std::vector<std::string> Answer::events() {
  const std::string lines = std::exchange(body, {});
  std::vector<std::string> seen;
  for (const std::string_view line : split(lines, '\n')) {
    if (line.empty()) continue;
    const Json event = test::json(line);
    const Json& metadata = event["object"]["metadata"];
    std::string text(event["type"].string_or());
    if (metadata.contains("name")) text += ' ' + std::string(metadata["name"].string_or());
    if (metadata["annotations"]["k8s.io/initial-events-end"] == "true") text += " end";
    if (text == "ERROR") text += ' ' + event["object"]["code"].dump();
    last_version = metadata["resourceVersion"].string_or();
    seen.push_back(text);
  }
  return seen;
}

Result<std::string> FaultyStore::get(const std::string& key) {
  if (damaged) return fail(Code::malformed, "a bad sector");
  return inner->get(key);
}

Result<> FaultyStore::commit(std::span<const StoreWrite> writes, Durability durability) {
  if (full) return fail(Code::unavailable, "the disk is full");
  ++commits;
  return inner->commit(writes, durability);
}

void Rig::connect() {
  wire = std::make_shared<Wire>();
  receiver = agent.connect(wire);
  sequence = 0;
}

void Rig::cut() { std::exchange(receiver, nullptr)->closed({.message = "cut"}); }

void Rig::restart() {
  receiver.reset();
  agent = must(Agent::open(store, options));
}

void Rig::deliver(const std::vector<Json>& objects, std::vector<ObjectId> removals, bool in_step) {
  Delivery delivery{.sequence = ++sequence, .removals = std::move(removals), .in_step = in_step};
  for (const Json& made : objects) {
    delivery.puts.push_back({id_of(made), hash64(made.dump()), must(Object::from_json(made))});
  }
  receiver->receive(std::move(delivery));
}

void Rig::sync(const std::vector<Json>& objects) {
  connect();
  deliver(objects);
}

void Rig::pass(Duration time) {
  clock.advance(time);
  agent.tick();
}

std::shared_ptr<Answer> Rig::call(const std::string& method, const std::string& target,
                                  const std::string& body, Caller caller) const {
  const std::size_t mark = target.find('?');
  const char* type =
      method == "PATCH" ? "application/strategic-merge-patch+json" : "application/json";
  const auto answer = std::make_shared<Answer>();
  agent.handle({.method = method,
                .path = target.substr(0, mark),
                .query = mark == std::string::npos ? "" : target.substr(mark + 1),
                .headers = {{"content-type", type}},
                .body = body},
               answer, caller);
  return answer;
}

int Rig::patch_status(const std::string& pod_name, const Json& patch) const {
  return call("PATCH", pods_path + pod_name + "/status", patch.dump())->status;
}

int Rig::renew_lease() const {
  return call("PUT", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/edge",
              R"({"metadata": {"name": "edge"}, "spec": {"leaseDurationSeconds": 40}})")
      ->status;
}

Request Rig::only_request() const {
  const auto requests = wire->take<Request>();
  if (requests.size() != 1) throw std::runtime_error(std::to_string(requests.size()) + " requests");
  return requests[0];
}

void Rig::respond(const Request& request, int status, const Json& body) const {
  receiver->receive(Response{.id = request.id, .status = status, .body = body.dump()});
}

}  // namespace keelson::test::agent
