#include <algorithm>
#include <set>

#include <keelson/api/core/v1.h>
#include <keelson/api/object_parts.h>
#include <keelson/rollout/api.h>
#include <keelson/runtime/owners.h>

namespace keelson::rollout {
namespace operations {
namespace {

Result<> expect_read(const Object& object, const Resource& resource) {
  if (object.uid().empty() || object.resource_version().empty()) {
    return fail(Code::invalid, "the " + resource.kind + " was not read from the server");
  }
  return keelson::detail::expect_kind(object, resource);
}

// Sends the write that `make` gives for each object. With none, the object is its own result.
std::vector<Result<Object>> send_for_each(
    const Client& client, const Resource& resource, std::span<const Object> read,
    const std::function<Result<std::optional<Write>>(const Object&)>& make,
    const BatchOptions& options, const std::stop_token& stop) {
  std::vector<Result<Object>> results(read.begin(), read.end());
  std::vector<Write> batch;
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < read.size(); ++index) {
    auto write = expect_read(read[index], resource).and_then([&] { return make(read[index]); });
    if (!write) {
      results[index] = fail(std::move(write.error()));
    } else if (*write) {
      batch.push_back(**std::move(write));
      places.push_back(index);
    }
  }
  std::vector<Result<Object>> answers = client.send_all(batch, options, stop);
  for (std::size_t index = 0; index < answers.size(); ++index) {
    results[places[index]] = std::move(answers[index]);
  }
  return results;
}

// For writes whose only condition is the UID, so that a conflict too means that the object is gone.
std::vector<Result<>> done_unless_refused(std::vector<Result<Object>> answers) {
  std::vector<Result<>> results(answers.size());
  for (std::size_t index = 0; index < answers.size(); ++index) {
    Result<Object>& answer = answers[index];
    if (answer || failed_with(answer, Code::not_found) || failed_with(answer, Code::conflict)) {
      continue;
    }
    results[index] = fail(std::move(answer.error()));
  }
  return results;
}

// Empty if it is gone, or if another has its name.
Result<Object> fetch_metadata(const Client& client, const Resource& resource, const Key& key,
                              std::string_view uid, const std::stop_token& stop) {
  Result<Object> found = client.get(resource, key, {.metadata_only = true}, stop);
  if (failed_with(found, Code::not_found) || (found && !uid.empty() && found->uid() != uid)) {
    return Object();
  }
  return found;
}

Result<Object> fetch_controller(const Client& client, const Object& of, const Resource& resource,
                                const std::stop_token& stop) {
  const std::optional<Owner> owner = controller_of(of);
  if (!owner || !owner->is_a(resource)) return Object();
  return fetch_metadata(client, resource, {std::string(of.ns()), owner->name}, owner->uid, stop);
}

bool is_of_kind(const Object& object, const Resource& resource) {
  return object.kind() == resource.kind && object.api_version() == resource.api_version();
}

}  // namespace
}  // namespace operations

std::vector<Result<Object>> detail::update_objects(const Client& client, const Resource& resource,
                                                   std::span<const Object> read,
                                                   const std::function<void(Json&)>& edit,
                                                   const BatchOptions& options,
                                                   std::stop_token stop) {
  const auto make = [&](const Object& object) -> Result<std::optional<Write>> {
    // Written back, such a copy would lose what it lacks.
    if (object.encoding() != Encoding::json || keelson::detail::ObjectAccess::is_partial(object)) {
      return fail(Code::invalid, "only a part of " + object.key().text() +
                                     " was read; read all of it as JSON, or use Api::update");
    }
    const Json before = KEELSON_TRY(object.json());
    Json after = before;
    edit(after);
    if (after == before) return std::nullopt;
    after["metadata"]["resourceVersion"] = object.resource_version();
    Write write = Write::replace(resource, std::string(object.ns()), std::move(after));
    write.key = object.key();
    return write;
  };
  return operations::send_for_each(client, resource, read, make, options, stop);
}

std::vector<Result<>> detail::remove_objects(const Client& client, const Resource& resource,
                                             std::span<const Object> read, Propagation propagation,
                                             const BatchOptions& options, std::stop_token stop) {
  const auto make = [&](const Object& object) -> Result<std::optional<Write>> {
    return Write::remove(resource, object.key(),
                         {.uid = std::string(object.uid()), .propagation = propagation});
  };
  return operations::done_unless_refused(
      operations::send_for_each(client, resource, read, make, options, stop));
}

Result<> release(const Client& client, const v1::WorkerNode& worker, Release what,
                 std::stop_token stop) {
  return release_each(client, std::span(&worker, 1), what, {}, std::move(stop)).front();
}

std::vector<Result<>> release_each(const Client& client, std::span<const v1::WorkerNode> workers,
                                   Release what, const BatchOptions& options,
                                   std::stop_token stop) {
  const char* flag = what == Release::worker    ? "releasing"
                     : what == Release::replica ? "toDelete"
                                                : "reclaim";
  const auto make = [&](const Object& worker) -> Result<std::optional<Write>> {
    Json patch;
    patch["metadata"]["uid"] = worker.uid();
    patch["spec"][flag] = true;
    return Write::patch(worker_nodes(), worker.key(), Patch::merge(std::move(patch)));
  };
  const std::vector<Object> read(workers.begin(), workers.end());
  auto answers = operations::send_for_each(client, worker_nodes(), read, make, options, stop);
  // The server takes a patch with the UID of an earlier worker for an attempt to change the UID.
  for (Result<Object>& answer : answers) {
    if (failed_with(answer, Code::invalid) &&
        answer.error().message.find("metadata.uid") != std::string::npos) {
      answer = Object();
    }
  }
  return operations::done_unless_refused(std::move(answers));
}

Result<std::vector<v1::WorkerNode>> workers_of(const Client& client, const Object& owner,
                                               std::stop_token stop) {
  if (owner.uid().empty()) return fail(Code::invalid, "the owner was not read from the server");
  std::set<std::string, std::less<>> parents{std::string(owner.uid())};
  ListOptions which;
  if (operations::is_of_kind(owner, shard_groups())) {
    which.label_selector = std::string(group_label) + "=" + label_value(owner.name());
    const List<> sets = KEELSON_TRY(
        client.list(rolling_sets(), owner.ns(),
                    {.label_selector = which.label_selector, .metadata_only = true}, stop));
    for (const Object& set : sets.items) {
      if (is_controlled_by(set, owner)) parents.emplace(set.uid());
    }
  } else if (operations::is_of_kind(owner, rolling_sets())) {
    which.label_selector = std::string(set_label) + "=" + label_value(owner.name());
  } else if (!operations::is_of_kind(owner, carbon_jobs())) {
    return fail(Code::invalid, "a " + std::string(owner.kind()) +
                                   " has no workers; give a ShardGroup, RollingSet or CarbonJob");
  }

  auto workers = KEELSON_TRY(client.api<v1::WorkerNode>(std::string(owner.ns())).list(which, stop));
  std::erase_if(workers.items, [&](const Object& worker) {
    const std::optional<Owner> parent = controller_of(worker);
    return !parent || !parents.contains(parent->uid);
  });
  return std::move(workers.items);
}

Result<std::vector<v1::ServicePublisher>> publishers_of(const Client& client,
                                                        const v1::WorkerNode& worker,
                                                        std::stop_token stop) {
  KEELSON_TRY(operations::expect_read(worker, worker_nodes()));
  const std::string ns(worker.ns());
  auto publishers = KEELSON_TRY(client.api<v1::ServicePublisher>(ns).list({}, stop)).items;
  if (publishers.empty()) return publishers;

  Object pod;
  if (const auto status = worker.status(); !status.entity_name().empty()) {
    pod = KEELSON_TRY(operations::fetch_metadata(client, core::v1::Pod::resource(),
                                                 {ns, std::string(status.entity_name())},
                                                 status.entity_uid(), stop));
  }
  const Object set =
      KEELSON_TRY(operations::fetch_controller(client, worker, rolling_sets(), stop));
  const Object group = KEELSON_TRY(operations::fetch_controller(client, set, shard_groups(), stop));
  const auto label = [&](std::string_view key) -> std::optional<std::string_view> {
    for (const Object* each : std::initializer_list<const Object*>{&pod, &worker, &set, &group}) {
      if (const auto value = each->label(key)) return value;
    }
    return std::nullopt;
  };
  std::erase_if(publishers, [&](const v1::ServicePublisher& publisher) {
    const auto selector = publisher.spec().selector();
    for (const auto& [key, value] : selector) {
      if (label(key) != value) return true;
    }
    // The controller refuses an empty selector, rather than publish the whole namespace.
    return selector.empty();
  });
  return publishers;
}

}  // namespace keelson::rollout
