#include <stdexcept>

#include <keelson/core/json_patch.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/runtime/admission.h>

#include "catching.h"

namespace keelson {
namespace {

constexpr std::string_view review_version = "admission.k8s.io/v1";

std::vector<std::string> strings_in(const Json& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const Json& item : list.items()) strings.emplace_back(item.string_or());
  return strings;
}

Result<AdmissionOperation> admission_operation(std::string_view name) {
  if (name == "CREATE") return AdmissionOperation::create;
  if (name == "UPDATE") return AdmissionOperation::update;
  if (name == "DELETE") return AdmissionOperation::remove;
  if (name == "CONNECT") return AdmissionOperation::connect;
  return fail(Code::invalid, "the operation " + quote(name) + " is unknown");
}

Result<Admission<>> read_admission(const Json& request) {
  const auto text = [](const Json& value) { return std::string(value.string_or()); };
  Admission<> admission;
  admission.operation = KEELSON_TRY(admission_operation(request["operation"].string_or()));
  const Json& resource = request["resource"];
  admission.resource = {text(resource["group"]), text(resource["version"]),
                        text(request["kind"]["kind"]), text(resource["resource"])};
  // The server gives a Namespace its own name as its namespace.
  const bool is_namespace = admission.resource.name() == "namespaces";
  admission.key = {is_namespace ? "" : text(request["namespace"]), text(request["name"])};
  admission.resource.namespaced = !admission.key.ns.empty();
  admission.subresource = text(request["subResource"]);
  const Json& user = request["userInfo"];
  admission.user = {text(user["username"]), text(user["uid"]), strings_in(user["groups"])};
  for (const auto& [key, values] : user["extra"].members()) {
    admission.user.extra[key] = strings_in(values);
  }
  admission.dry_run = request["dryRun"].bool_or();
  admission.options = request["options"];
  admission.uid = text(request["uid"]);
  if (const Json& object = request["object"]; !object.is_null()) {
    admission.object = KEELSON_TRY(Object::from_json(object));
  }
  if (const Json& object = request["oldObject"]; !object.is_null()) {
    admission.old_object = KEELSON_TRY(Object::from_json(object));
  }
  return admission;
}

Json rejection(int code, std::string_view reason, std::string_view message) {
  return Json::object(
      {{"allowed", false},
       {"status", Json::object({{"code", code}, {"reason", reason}, {"message", message}})}});
}

Result<Json> decide_admission(const Mutator<>& handler, const Json& request) {
  const Admission<> admission = KEELSON_TRY(read_admission(request));
  Json edited = request["object"];
  const Verdict verdict = KEELSON_TRY(handler(admission, edited));
  Json response = verdict.allowed ? Json::object({{"allowed", true}})
                                  : rejection(403, "Forbidden", verdict.message);
  // The server drops a warning that holds a control character.
  for (const std::string& text : verdict.warnings) response["warnings"].push_back(printable(text));
  // A delete has no object to patch.
  if (!verdict.allowed || !admission.object) return response;
  if (const Json patch = diff_json_patch(request["object"], edited); !patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = base64_encode(patch.dump());
  }
  return response;
}

}  // namespace

Webhooks& Webhooks::add(const std::string& path, Mutator<> handler) {
  if (!path.starts_with('/') || !handlers_.emplace(path, std::move(handler)).second) {
    throw std::invalid_argument("the path " + quote(path) +
                                " must start with / and belong to one webhook");
  }
  return *this;
}

std::vector<std::string> Webhooks::paths() const {
  std::vector<std::string> all;
  all.reserve(handlers_.size());
  for (const auto& [path, handler] : handlers_) all.push_back(path);
  return all;
}

Result<Json> Webhooks::answer(std::string_view path, const Json& review) const {
  const auto handler = handlers_.find(path);
  if (handler == handlers_.end()) return fail(Code::not_found, "no webhook has this path");
  const Json& request = review["request"];
  if (review["apiVersion"].string_or() != review_version || request["uid"].string_or().empty()) {
    return fail(Code::invalid, "expected an AdmissionReview; set admissionReviewVersions to [v1]");
  }
  bool returned = false;
  Result<Json> response = detail::catching([&] {
    Result<Json> decided = decide_admission(handler->second, request);
    returned = true;
    return decided;
  });
  if (!response) {
    const std::string why = response.error().text();
    log::error("a webhook failed", {{"path", path},
                                    {"namespace", request["namespace"]},
                                    {"name", request["name"]},
                                    {"error", why}});
    // An exception may hold anything, and the user may be anyone.
    response = rejection(500, "InternalError", returned ? why : "it failed; its log says why");
  }
  (*response)["uid"] = request["uid"];
  return Json::object(
      {{"apiVersion", review_version}, {"kind", "AdmissionReview"}, {"response", *response}});
}

}  // namespace keelson
