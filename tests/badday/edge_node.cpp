#include "edge_node.h"

#include <filesystem>

#include <keelson/core/text.h>

#include "support/cluster.h"

namespace keelson::badday {
namespace edge_kubelet {
namespace {

using namespace std::chrono_literals;
using test::must;

Api<Object> api(const Client& client, const char* kind, const char* ns = edge_namespace) {
  return client.api(*find_builtin_resource("v1", kind), ns);
}

std::string printed_by(const Output& output) {
  if (!output.status.ok()) throw std::runtime_error(output.err);
  return output.out;
}

Patch conditions_that_hold(const std::set<std::string>& types) {
  Json patch;
  for (const std::string& type : types) {
    patch["status"]["conditions"].push_back(Json::object({{"type", type}, {"status", "True"}}));
  }
  return Patch::strategic(patch);
}

std::set<std::string> true_conditions_of(const Object& object) {
  const Json whole = must(object.json());
  std::set<std::string> types;
  for (const Json& condition : whole["status"]["conditions"].items()) {
    if (condition["status"] == "True") types.emplace(condition["type"].string_or());
  }
  return types;
}

}  // namespace
}  // namespace edge_kubelet

const std::vector<Resource>& edge_kinds() {
  static const std::vector<Resource> kinds{
      *find_builtin_resource("v1", "Pod"), *find_builtin_resource("v1", "ConfigMap"),
      *find_builtin_resource("v1", "Secret"), *find_builtin_resource("v1", "Service")};
  return kinds;
}

EdgeObject as_edge_object(const Object& object) {
  EdgeObject made{.state = "step " + std::string(object.annotation(edge_step).value_or("none")),
                  .uid = std::string(object.uid()),
                  .node = std::string(object.annotation(edge_owner).value_or(""))};
  const Json whole = test::must(object.json());
  for (const Json& source : whole["spec"]["containers"][0]["envFrom"].items()) {
    const bool secret = source.contains("secretRef");
    made.needs.push_back(
        (secret ? "secrets/" : "configmaps/") +
        std::string(source[secret ? "secretRef" : "configMapRef"]["name"].string_or()));
  }
  return made;
}

EdgeObjects list_edge_objects(const Client& client) {
  EdgeObjects all;
  for (const Resource& kind : edge_kinds()) {
    for (const List<> listed = test::must(client.list(kind, ""));
         const Object& item : listed.items) {
      const std::string name(item.name());
      if (item.ns() == edge_namespace) {
        all[kind.plural + "/" + name] = as_edge_object(item);
      } else if (name != "kubernetes") {
        all["others/" + kind.plural + "/" + item.key().text()].node = "none of the edge";
      }
    }
  }
  return all;
}

EdgeNode::EdgeNode(Day& day, std::string name, int port, const std::vector<std::string>& hubs,
                   bool elder)
    : day_(day),
      name_(std::move(name)),
      folder_(test::cluster().directory() + "/edge-" + name_),
      ledger_(name_) {
  using namespace edge_kubelet;
  const std::string token = printed_by(day.keelson({"edge", "enrol", name_}));
  std::vector<std::string> join{"edge",
                                "join",
                                std::string(trim(token)),
                                "--dir=" + folder_,
                                "--key-file=" + folder_ + ".key",
                                "--port=" + std::to_string(port)};
  for (const std::string& hub : hubs) {
    const std::string url = links_.emplace_back("tcp://" + hub).url();
    join.push_back("--hub=" + url.substr(url.rfind('/') + 1));
  }
  await(name_ + " to join", [&] { return !printed_by(day.keelson(join)).empty(); });
  agent_ = &day.launch({.name = "agent-" + name_,
                        .arguments = {"edge", "agent", "--dir=" + folder_},
                        .uses_cluster = false,
                        .elder = elder});

  Config config = must(Config::from_files({folder_ + "/kubelet.kubeconfig"}));
  config.max_retries = 0;
  local_ = must(Client::create(config)).with_json();
  Json node;
  node["metadata"]["name"] = name_;
  await(name_ + " to register", [&] {
    const auto made = api(*local_, "Node").create(node);
    return failed_with(made, Code::already_exists) || must(made);
  });
  kubelet_ = std::jthread([this](const std::stop_token& stop) { play_kubelet(stop); });
}

test::FaultProxy& EdgeNode::link(std::size_t hub) {
  return *std::next(links_.begin(), static_cast<std::ptrdiff_t>(hub));
}

Json EdgeNode::status() const {
  const Output output = day_.keelson({"edge", "status", "-ojson", "--dir=" + folder_});
  return Json::parse(output.out).value_or(Json());
}

bool EdgeNode::is_served_by(std::size_t hub) {
  const Json now = status().get("link");
  return now["inStep"] == true && link(hub).url().ends_with(now["hub"].string_or("none"));
}

bool EdgeNode::has_backlog() const {
  const Json backlog = status().get("backlog");
  return backlog["statuses"] != 0 || backlog["deletions"] != 0;
}

void EdgeNode::doom(const std::string& pod_uid) {
  const std::lock_guard lock(mutex_);
  ledger_.doom(pod_uid);
}

bool EdgeNode::holds(const std::string& object, const std::string& state) const {
  const std::lock_guard lock(mutex_);
  return held_.contains(object) && held_.at(object).state == state;
}

void EdgeNode::mark() {
  const std::lock_guard lock(writing_);
  await(name_ + " to take a status", [&] {
    const std::string type = "badday.keelson.dev/mark-" + std::to_string(++attempts_);
    write_marks({type});
    return marks_.insert(type).second;
  });
}

void EdgeNode::write_marks(const std::set<std::string>& marks) const {
  using namespace edge_kubelet;
  must(api(*local_, "Pod").patch_status(name_ + "-0", conditions_that_hold(marks)));
}

void EdgeNode::restart() {
  agent_->kill();
  agent_->start();
}

void EdgeNode::wipe(const std::function<void()>& while_down) {
  const std::lock_guard lock(writing_);
  await(name_ + " to send its backlog", [&] { return !has_backlog(); });
  agent_->kill();
  for (const char* file : {"/store.db", "/store.db-wal", "/store.db-shm"}) {
    std::filesystem::remove(folder_ + file);
  }
  while_down();
  agent_->start();
}

void EdgeNode::play_kubelet(const std::stop_token& stop) {
  constexpr int looks_for_a_report = 8;
  for (int turn = 0; pause(std::chrono::milliseconds(300), stop); ++turn) {
    try {
      look();
      if (turn % looks_for_a_report == 0) report();
    } catch (const std::exception&) {
      continue;  // An error is what an agent should give while it doesn't know.
    }
  }
}

void EdgeNode::look() {
  const std::lock_guard in_turn(looking_);
  EdgeObjects held = list_edge_objects(*local_);
  const std::lock_guard lock(mutex_);
  ledger_.look(held);
  held_ = std::move(held);
}

// Like a kubelet, it writes only what differs, but for its Lease.
void EdgeNode::report() {
  using namespace edge_kubelet;
  const std::unique_lock lock(writing_, std::try_to_lock);
  if (!lock) return;
  Json lease;
  lease["metadata"]["name"] = name_;
  must(local_->api(*find_builtin_resource("coordination.k8s.io/v1", "Lease"), "kube-node-lease")
           .create(lease));
  const auto keep_ready = [](const Api<Object>& kind, const Object& object) {
    if (true_conditions_of(object).contains("Ready")) return;
    must(kind.patch_status(object.name(), conditions_that_hold({"Ready"})));
  };
  const Api<Object> nodes = api(*local_, "Node");
  keep_ready(nodes, must(nodes.get(name_)));
  const Api<Object> pods = api(*local_, "Pod");
  for (const List<Object> all = must(pods.list()); const Object& pod : all.items) {
    if (must(pod.json()).get("metadata").contains("deletionTimestamp")) {
      must(pods.remove(pod.name(), {.uid = std::string(pod.uid()), .grace_seconds = 0}));
    } else {
      keep_ready(pods, pod);
    }
  }
}

void EdgeNode::judge(const std::function<Trail()>& truth, Verdict& verdict) {
  using namespace edge_kubelet;
  look();
  const std::scoped_lock lock(writing_, mutex_);
  append(verdict.breaches, ledger_.breaches(truth()));
  const Client& cluster = day_.client();
  const EdgeObjects objects = list_edge_objects(cluster);
  if (has_backlog()) verdict.pending.push_back(name_ + " has a backlog");
  if (!true_conditions_of(must(api(cluster, "Node").get(name_))).contains("Ready")) {
    verdict.pending.push_back(name_ + " isn't ready in the cluster");
  }
  for (const List<Object> all = must(api(cluster, "Pod").list()); const Object& pod : all.items) {
    if (pod.annotation(edge_owner) != name_) continue;
    std::set<std::string> written = pod.name() == name_ + "-0" ? marks_ : std::set<std::string>();
    written.insert("Ready");
    const std::set<std::string> arrived = true_conditions_of(pod);
    for (const std::string& type : written) {
      if (arrived.contains(type)) continue;
      verdict.pending.push_back("the cluster lacks the status " + type + " of " +
                                std::string(pod.name()));
    }
  }
  append(verdict.pending, ledger_.pending(objects));
  verdict.summary += "; " + name_ + " showed " + std::to_string(ledger_.changes()) +
                     " changes in " + std::to_string(ledger_.looks()) + " looks, and took " +
                     std::to_string(marks_.size()) + " statuses offline";
}

}  // namespace keelson::badday
