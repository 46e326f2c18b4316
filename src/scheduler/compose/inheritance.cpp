#include "compose/inheritance.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

Json live_body(const Inspected& details) {
  const Json& container = details.container;
  Json body = details.config;
  body.erase("Env");
  body.erase("MacAddress");
  std::erase_if(body["Labels"].edit_members(), [](const auto& member) {
    return member.first.starts_with(label::own_prefix) && member.first != label::adopted;
  });
  body["HostConfig"] = container["HostConfig"];
  std::erase_if(body["HostConfig"]["Mounts"].edit_items(),
                [](const Json& mount) { return is_anonymous_volume(mount["Source"].string_or()); });
  for (const auto& [network, endpoint] : container["NetworkSettings"]["Networks"].members()) {
    if (network == "host" || network == "none") continue;
    Json& kept = body["NetworkingConfig"]["EndpointsConfig"][network] = Json::object();
    for (const char* field : {"IPAMConfig", "Links", "DriverOpts", "GwPriority"}) {
      if (!endpoint[field].is_null()) kept[field] = endpoint[field];
    }
    for (const Json& alias : endpoint["Aliases"].items()) {
      const std::string name = text_of(alias);
      if (name != container["Id"].string_or().substr(0, 12) && container["Name"] != "/" + name) {
        kept["Aliases"].push_back(alias);
      }
    }
  }
  return body;
}

// Takes both kinds of mount out of a body, by their targets.
Json take_mounts(Json& body) {
  Json mounts = Json::object();
  Json& host = body["HostConfig"];
  for (const Json& mount : host.get("Mounts").items()) mounts[mount["Target"].string_or()] = mount;
  for (const Json& bind : host.get("Binds").items()) {
    const std::vector<std::string_view> parts = split(bind.string_or(), ':');
    mounts[parts[parts.size() > 1 ? 1 : 0]] = bind;
  }
  host.erase("Mounts");
  host.erase("Binds");
  return mounts;
}

class Merger {
 public:
  /// Of what Compose made the model is only a sketch, so there `live` wins where nothing changes.
  explicit Merger(bool adopted) : adopted_(adopted) {}

  /// Members are opaque if `whole`.
  [[nodiscard]] Json objects(Json live, const Json& before, const Json& after, bool whole) const {
    for (const auto& [key, value] : before.members()) {
      if (after.contains(key)) continue;
      // Others may have added to what the model no longer has.
      if (is_shared(key) && !whole) {
        live[key] = objects(live.get(key), value, {}, false);
      } else if (Json left = sets(live.get(key), value, {});
                 is_set(key) && !whole && !left.empty()) {
        live[key] = std::move(left);
      } else {
        live.erase(key);
      }
    }
    for (const auto& [key, value] : after.members()) {
      const bool stays = adopted_ && before[key] == value;
      if (stays && (!live.get(key).is_null() || key == "NetworkingConfig")) continue;
      Json& member = live[key];
      if (!whole && value.is_object() && key != "Healthcheck" && key != "RestartPolicy") {
        member = objects(member.is_object() ? member : Json::object(), before[key], value,
                         key == "Labels");
      } else if (!whole && is_set(key)) {
        member = sets(member, before[key], value);
      } else {
        member = value;
      }
    }
    return live;
  }

 private:
  static bool is_shared(std::string_view key) {
    return key == "ExposedPorts" || key == "PortBindings";
  }

  // Names, or the bindings of a port such as `80/tcp`.
  static bool is_set(std::string_view key) {
    return key == "Aliases" || key.find('/') != std::string_view::npos;
  }

  static Json sets(const Json& live, const Json& before, Json after) {
    for (const Json& item : live.items()) {
      if (std::ranges::count(before.items(), item) + std::ranges::count(after.items(), item) == 0) {
        after.push_back(item);
      }
    }
    return after;
  }

  bool adopted_;
};

}  // namespace

Result<Json> heritage_of(Engine& engine, const PodGroup& group, const Surroundings& around,
                         const Call& call) {
  Json heritage = Json::object();
  for (const Json& listed : group.containers) {
    const std::string service = label_of(listed, label::service);
    if (heritage.contains(service)) continue;
    const Inspected details = KEELSON_TRY(inspect_container(engine, listed["Id"], call));
    Json live = live_body(details);
    std::string applied = label_of(listed, label::applied);
    if (group.foreign) {
      const PodPlan plan = KEELSON_TRY(render_pod(group.identity, foreign_pod(group, &details), {},
                                                  {around.node, around.network}));
      applied = label_of(plan.containers[0].body, label::applied);
      live["Labels"][label::adopted] = "true";
    }
    heritage[service] = Json::object(
        {{"live", std::move(live)}, {"before", Json::parse(applied).value_or(Json::object())}});
  }
  return heritage;
}

void inherit(ContainerPlan& plan, const Json& heritage, const PodGroup* predecessor) {
  const std::string service = label_of(plan.body, label::service);
  if (!heritage.contains(service)) return;
  Json live = heritage[service]["live"];
  Json before = heritage[service]["before"];
  Json& body = plan.body;
  const bool adopted = live.get("Labels").contains(label::adopted);
  if (before.get("HostConfig")["Privileged"] != body.get("HostConfig")["Privileged"]) {
    live["HostConfig"].erase("MaskedPaths");
    live["HostConfig"].erase("ReadonlyPaths");
  }

  const Merger merger(adopted);
  const std::string wanted_mode = text_of(body.get("HostConfig")["NetworkMode"]);
  const Json wanted = take_mounts(body);
  const Json had = take_mounts(before);
  Json mounts = merger.objects(take_mounts(live), had, wanted, true);
  if (adopted && predecessor != nullptr && service == predecessor->identity.owner) {
    for (const Json& name : predecessor->first()["Names"].items()) {
      // The others are those of links.
      if (name.string_or().rfind('/') == 0) plan.name = name.string_or().substr(1);
    }
    for (const Json& mount : predecessor->first()["Mounts"].items()) {
      const std::string_view target = mount["Destination"].string_or();
      const bool in_model = had.contains(target) || wanted.contains(target);
      if (in_model || !is_anonymous_volume(mount["Name"].string_or())) continue;
      mounts[target] =
          Json::object({{"Type", "volume"}, {"Source", mount["Name"]}, {"Target", target}});
    }
  }
  body = merger.objects(std::move(live), before, body, false);
  for (const auto& [target, mount] : mounts.members()) {
    body["HostConfig"][mount.is_string() ? "Binds" : "Mounts"].push_back(mount);
  }

  const std::string mode = text_of(body.get("HostConfig")["NetworkMode"]);
  if (mode == "host" || mode == "none" || mode.starts_with("container:")) {
    body.erase("NetworkingConfig");
  }
  if (mode.starts_with("container:")) {
    // The engine keeps the other container's ID, but that is replaced along with this one.
    if (wanted_mode.starts_with("container:")) body["HostConfig"]["NetworkMode"] = wanted_mode;
    body.erase("Hostname");
    body.erase("ExposedPorts");
  }
}

void disown(ContainerPlan& plan, const PodGroup& sibling) {
  Json& labels = plan.body["Labels"];
  std::erase_if(labels.edit_members(),
                [](const auto& member) { return member.first.starts_with(label::own_prefix); });
  labels[label::config_hash] = label_of(sibling.first(), label::config_hash);
}

}  // namespace keelson::scheduler::compose
