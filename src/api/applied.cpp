#include <algorithm>

#include <keelson/api/applied.h>

// `owned` is a node of a FieldsV1 tree. Its keys are `f:NAME` for a field, `k:{...}` for the item
// of a list with those keys, `v:VALUE` for an item of a set, and `.` for the node itself.
namespace keelson {
namespace {

bool holds(const Json& wanted, const Json& live, const Json& owned);

std::size_t owned_children(const Json& owned) {
  return owned.size() - (owned.contains(".") ? 1 : 0);
}

// Built-in kinds leave most of these out.
bool is_zero(const Json& value) {
  if (value.is_string()) return value.string_or().empty();
  if (value.is_array() || value.is_object()) return value.empty();
  return value == false || value == 0;
}

bool holds_fields(const Json& wanted, const Json& live, const Json& owned) {
  std::size_t found = 0;
  for (const auto& [name, value] : wanted.members()) {
    const Json& child = owned["f:" + name];
    if (child.is_null() || !holds(value, live[name], child)) return false;
    ++found;
  }
  return found == owned_children(owned);
}

// A key that `item` lacks has a default, such as the protocol of a port.
bool is_item(const Json& item, const Json& identity, bool keyed) {
  if (!keyed) return item == identity;
  return std::ranges::all_of(identity.members(), [&](const auto& key) {
    return !item.contains(key.first) || item[key.first] == key.second;
  });
}

bool holds_items(const Json& wanted, const Json& live, const Json& owned) {
  if (wanted.size() != owned_children(owned)) return false;
  // Where each wanted item stands in the live list. Apply also puts them in order.
  std::vector<std::ptrdiff_t> positions(wanted.size(), -1);
  for (const auto& [path, child] : owned.members()) {
    if (path == ".") continue;
    const bool keyed = path.starts_with("k:");
    if (!keyed && !path.starts_with("v:")) return false;
    const auto identity = Json::parse(std::string_view(path).substr(2));
    if (!identity) return false;
    const auto matches = [&](const Json& item) { return is_item(item, *identity, keyed); };
    const auto ours = std::ranges::find_if(wanted.items(), matches);
    const auto theirs = std::ranges::find_if(live.items(), matches);
    if (ours == wanted.items().end() || theirs == live.items().end()) return false;
    if (!holds(*ours, *theirs, child)) return false;
    positions[static_cast<std::size_t>(ours - wanted.items().begin())] =
        theirs - live.items().begin();
  }
  return std::ranges::count(positions, -1) == 0 && std::ranges::is_sorted(positions);
}

bool holds(const Json& wanted, const Json& live, const Json& owned) {
  if (owned_children(owned) == 0) return wanted == live || (live.is_null() && is_zero(wanted));
  return wanted.is_array() ? holds_items(wanted, live, owned) : holds_fields(wanted, live, owned);
}

// Takes out what names the object and so has no owner. False if it names another.
bool take_identity(Json& wanted, const Json& live) {
  const auto take = [](Json& from, const Json& actual, std::string_view field) {
    const bool same = !from.contains(field) || from.get(field) == actual[field];
    from.erase(field);
    return same;
  };
  bool same = take(wanted, live, "apiVersion") && take(wanted, live, "kind");
  for (const char* field : {"name", "namespace", "uid", "resourceVersion"}) {
    same = same && take(wanted["metadata"], live["metadata"], field);
  }
  if (wanted.get("metadata").empty()) wanted.erase("metadata");
  return same;
}

}  // namespace

bool is_applied(const Object& live, const Json& wanted, std::string_view manager,
                std::string_view subresource) {
  const Result<Json> whole = live.json();
  Json fields = wanted;
  if (!whole || !take_identity(fields, *whole)) return false;
  for (const Json& entry : (*whole)["metadata"]["managedFields"].items()) {
    if (entry["manager"].string_or() == manager && entry["operation"] == "Apply" &&
        entry["subresource"].string_or() == subresource) {
      return entry["apiVersion"].string_or() == live.api_version() &&
             holds_fields(fields, *whole, entry["fieldsV1"]);
    }
  }
  return false;
}

}  // namespace keelson
