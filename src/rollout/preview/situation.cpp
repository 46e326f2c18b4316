#include "situation.h"

#include <algorithm>

#include <fmt/format.h>

#include "names.h"

namespace keelson::rollout::previewing {
namespace {

// Keeps a selector well within the limits on the length of a URL.
constexpr std::size_t shards_per_list = 50;

class SituationReader {
 public:
  SituationReader(const Client& client, const Target& target, const Document& root,
                  std::stop_token stop)
      : client_(client), target_(target), root_(root), stop_(std::move(stop)) {}

  Result<Situation> read(Spec spec) && {
    found_.spec = std::move(spec);
    found_.ledger = KEELSON_TRY(Ledger::of(root_.status()));
    KEELSON_TRY(read_sets());
    KEELSON_TRY(read_members());
    KEELSON_TRY(read_templates());
    if (const Result<> nodes = read_nodes(); failed_with(nodes, Code::forbidden)) {
      found_.notes.emplace_back("you may not list nodes, so all are taken to be in service");
    } else {
      KEELSON_TRY(nodes);
    }
    return std::move(found_);
  }

 private:
  Result<> each(const Resource& resource, std::string selector,
                const std::function<void(const Object&)>& visit) const {
    const auto take = [&](const Object& object) -> Result<> {
      visit(object);
      return {};
    };
    KEELSON_TRY(client_.list_each(resource, target_.key.ns, {.label_selector = std::move(selector)},
                                  take, stop_));
    return {};
  }

  Result<> read_sets() {
    if (target_.kind == Target::Kind::rolling_set) {
      found_.holdings.push_back({.set = std::make_shared<const Document>(root_)});
      return {};
    }
    std::map<std::string, Shared<Document>> sets;
    KEELSON_TRY(each(rolling_sets(), {}, [&](const Object& set) {
      if (!set.name().starts_with(target_.key.name + ".")) return;
      sets[std::string(set.name())] = std::make_shared<const Document>(Document::of(set));
    }));
    for (const ShardSpec& shard : found_.spec.shards) {
      Shared<Document> set = std::move(sets[shard.set_name]);
      if (set && !set->owner_uid.empty() && set->owner_uid != root_.uid) {
        found_.notes.push_back(fmt::format("rollingset/{} has another owner", shard.set_name));
        set = nullptr;
      } else if (!set || set->terminating) {
        Document made{Stamp{.key = {target_.key.ns, shard.set_name}, .uid = "planned"}};
        made.json["spec"]["replicas"] = shard.replicas.value_or(1);
        set = std::make_shared<const Document>(std::move(made));
      }
      found_.holdings.push_back({.set = std::move(set)});
    }
    for (const auto& [name, set] : sets) {
      if (set && set->owner_uid == root_.uid && !set->terminating) retire(set);
    }
    return {};
  }

  void retire(const Shared<Document>& set) {
    const std::string key = set->key.name.substr(target_.key.name.size() + 1);
    found_.spec.shards.push_back(
        {.key = key,
         .set_name = set->key.name,
         .replicas = static_cast<int>(set->spec()["replicas"].int_or()),
         .pod_template = {.id = std::string(set->status()["version"].string_or())},
         .conduct = Conduct::of(set->spec(), {}),
         .retiring = true});
    found_.holdings.push_back({.set = set});
  }

  Result<> read_members() {
    for (std::size_t first = 0; first < found_.holdings.size(); first += shards_per_list) {
      std::map<std::string, Holdings*, std::less<>> by_label;
      std::string labels;
      const std::size_t end = std::min(first + shards_per_list, found_.holdings.size());
      for (std::size_t index = first; index < end; ++index) {
        const std::string label = label_value(found_.spec.shards[index].set_name);
        by_label[label] = &found_.holdings[index];
        labels += (labels.empty() ? "" : ",") + label;
      }
      const std::string selector = fmt::format("{} in ({})", set_label, labels);
      const auto holdings_of = [&](const Object& member) {
        const auto found = by_label.find(member.label(set_label).value_or(""));
        return found == by_label.end() ? nullptr : found->second;
      };
      KEELSON_TRY(each(worker_nodes(), selector, [&](const Object& object) {
        Holdings* shard = holdings_of(object);
        if (shard == nullptr) return;
        WorkerFacts worker = WorkerFacts::of(object);
        // An orphan would be adopted.
        if (worker.owner_uid.empty() && shard->set) worker.owner_uid = shard->set->uid;
        shard->workers.push_back(std::make_shared<const WorkerFacts>(std::move(worker)));
      }));
      KEELSON_TRY(each(core::v1::Pod::resource(), selector, [&](const Object& object) {
        if (Holdings* shard = holdings_of(object)) {
          shard->pods.push_back(
              std::make_shared<const PodFacts>(PodFacts::of(core::v1::Pod(object))));
        }
      }));
    }
    return {};
  }

  Result<> read_templates() {
    using apps::v1::ControllerRevision;
    return each(
        ControllerRevision::resource(), std::string(record_label), [&](const Object& object) {
          if (owner_family(object) != root_.uid) return;
          const auto& revision = found_.revisions.emplace_back(
              std::make_shared<const RevisionFacts>(RevisionFacts::of(ControllerRevision(object))));
          if (const auto& known = revision->pod_template)
            found_.around.templates[known->id] = &*known;
        });
  }

  Result<> read_nodes() {
    return each(core::v1::Node::resource(), {}, [&](const Object& object) {
      const core::v1::Node node(object);
      if (is_unreachable(node)) found_.around.unreachable_nodes.emplace(node.name());
      if (is_cordoned(node)) found_.around.cordoned_nodes.emplace(node.name());
    });
  }

  const Client& client_;
  const Target& target_;
  const Document& root_;
  std::stop_token stop_;
  Situation found_;
};

}  // namespace

Result<Situation> read_situation(const Client& client, const Target& target, const Document& root,
                                 Spec spec, const std::stop_token& stop) {
  return SituationReader(client, target, root, stop).read(std::move(spec));
}

}  // namespace keelson::rollout::previewing
