#include <algorithm>

#include <keelson/client/finalizers.h>
#include <keelson/client/patch_builder.h>
#include <keelson/client/retry.h>
#include <keelson/core/text.h>

#include "attempts.h"

namespace keelson {
namespace {

Result<Object> set_finalizer(const Client& client, const Resource& resource, const Object& read,
                             const std::string& name, bool wanted, const std::stop_token& stop) {
  const auto refuse = [&](Code code, std::string message) {
    return fail({code, std::move(message), detail::describe("patch", resource, read.key())});
  };
  bool first = true;
  const auto attempt = [&]() -> Result<Object> {
    Object current = read;
    if (!std::exchange(first, false)) {
      current = KEELSON_TRY(client.get(resource, read.key(), {}, stop));
      if (current.uid() != read.uid()) {
        return refuse(Code::not_found, "the object has gone, and another has its name");
      }
    }
    if (has_finalizer(current, name) == wanted || (wanted && is_deleting(current))) return current;
    PatchBuilder patch(resource, current);
    if (wanted) {
      patch.add_finalizer(name);
    } else {
      patch.remove_finalizer(name);
    }
    return client.send(KEELSON_TRY(patch.merge()), stop);
  };
  Object result =
      KEELSON_TRY(retry_on_conflict(attempt, {}, detail::Attempts::stop_for(client, stop)));
  if (wanted && !has_finalizer(result, name)) {
    return refuse(Code::conflict,
                  "the object is being deleted, so it is too late for finalizer " + quote(name));
  }
  return result;
}

}  // namespace

bool is_deleting(const Object& object) {
  return object.metadata().deletion_timestamp().has_value();
}

bool has_finalizer(const Object& object, std::string_view name) {
  const auto names = object.metadata().finalizers();
  return std::find(names.begin(), names.end(), name) != names.end();
}

Result<Object> add_finalizer(const Client& client, const Resource& resource, const Object& read,
                             const std::string& name, std::stop_token stop) {
  return set_finalizer(client, resource, read, name, true, stop);
}

Result<> remove_finalizer(const Client& client, const Resource& resource, const Object& read,
                          const std::string& name, std::stop_token stop) {
  const Result<Object> result = set_finalizer(client, resource, read, name, false, stop);
  if (result || failed_with(result, Code::not_found)) return {};
  return fail(result.error());
}

}  // namespace keelson
