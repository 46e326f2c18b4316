#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

enum class AdmissionOperation { create, update, remove, connect };

struct UserInfo {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

/// What the API server says about a request, apart from the objects.
struct AdmissionInfo {
  AdmissionOperation operation = AdmissionOperation::create;
  Resource resource;  ///< Its `kind` is that of the objects, which for a subresource may differ.
  std::string subresource;
  Key key;  ///< The name may be empty for a create with `generateName`.
  UserInfo user;
  bool dry_run = false;  ///< If so, the handler must change nothing anywhere.
  Json options;          ///< Such as the `DeleteOptions`.
  std::string uid;       ///< Of this call, and not of the object.
};

template <class T = Object>
struct Admission : AdmissionInfo {
  T object;      ///< Empty for a delete.
  T old_object;  ///< Empty for a create or a connect.
};

/// A webhook's answer.
struct Verdict {
  bool allowed = false;
  std::string message;
  std::vector<std::string> warnings;

  [[nodiscard]] static Verdict allow() { return {.allowed = true}; }
  /// The user sees `message`, with status 403.
  [[nodiscard]] static Verdict deny(std::string message) { return {.message = std::move(message)}; }

  /// Adds a line for the user to see, whatever the answer.
  Verdict& warn(std::string text) {
    warnings.push_back(std::move(text));
    return *this;
  }
};

template <class T = Object>
using Validator = std::type_identity_t<std::function<Result<Verdict>(const Admission<T>&)>>;

/// Edits `object`, which starts as all that the server sent. The difference becomes the patch.
template <class T = Object>
using Mutator =
    std::type_identity_t<std::function<Result<Verdict>(const Admission<T>&, Json& object)>>;

/// Admission handlers by URL path, for `serve_webhooks`. `T` is a generated kind, or `Object` for
/// any kind.
///
/// Handlers run on many threads at once. One that fails or throws, or is sent another kind than its
/// `T`, rejects the request with status 500, whatever the webhook's `failurePolicy`. The user sees
/// the text of an `Error`, and only the log has that of an exception.
class Webhooks {
 public:
  /// A path that doesn't start with `/`, or is taken, throws `std::invalid_argument`.
  template <class T = Object>
  Webhooks& validate(const std::string& path, Validator<T> handler) {
    return add(
        path, [handler = std::move(handler)](const Admission<>& request, Json&) -> Result<Verdict> {
          return handler(KEELSON_TRY(typed<T>(request)));
        });
  }

  template <class T = Object>
  Webhooks& mutate(const std::string& path, Mutator<T> handler) {
    return add(path,
               [handler = std::move(handler)](const Admission<>& request, Json& object)
                   -> Result<Verdict> { return handler(KEELSON_TRY(typed<T>(request)), object); });
  }

  [[nodiscard]] std::vector<std::string> paths() const;

  /// Answers an `admission.k8s.io/v1` AdmissionReview with another, as the server does, so handlers
  /// can be tested without one. Fails if `path` has no handler or `review` is no such request.
  [[nodiscard]] Result<Json> answer(std::string_view path, const Json& review) const;

 private:
  template <class T>
  static Result<Admission<T>> typed(const Admission<>& request) {
    T object = KEELSON_TRY(object_cast<T>(request.object));
    T old_object = KEELSON_TRY(object_cast<T>(request.old_object));
    return Admission<T>{request, std::move(object), std::move(old_object)};
  }

  Webhooks& add(const std::string& path, Mutator<> handler);

  std::map<std::string, Mutator<>, std::less<>> handlers_;
};

}  // namespace keelson
