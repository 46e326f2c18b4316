#include "request.h"

#include <keelson/client/finalizers.h>
#include <keelson/runtime/conditions.h>
#include <keelson/runtime/owners.h>

#include "kinds.h"

namespace keelson::etcd::backup {

Result<std::optional<Request>> Request::read(const Workshop& shop, const Resource& resource,
                                             const Key& key) {
  Result<Object> found = shop.client.get(resource, key);
  if (failed_with(found, Code::not_found)) return std::nullopt;
  Request request(shop, resource);
  KEELSON_TRY(request.take(std::move(found)));
  return request;
}

Result<> Request::take(Result<Object> object) {
  object_ = KEELSON_TRY(std::move(object));
  json_ = KEELSON_TRY(object_.json());
  return {};
}

JobIdentity Request::job_identity(std::string task) const {
  return {std::move(task), object_.key(), std::string(object_.uid())};
}

JobFrame Request::job_frame(std::string task) const {
  return {job_identity(std::move(task)), controller_reference(object_), shop_->job_image,
          deadline_of(json_) - shop_->clock.wall()};
}

Result<Json> Request::cluster() const {
  Result<Object> found = shop_->client.get(
      objects::clusters(), {std::string(object_.ns()), std::string(spec()["cluster"].string_or())});
  if (failed_with(found, Code::not_found)) return Json();
  const Object named = KEELSON_TRY(std::move(found));
  if (status()["clusterUID"].string_or(named.uid()) != named.uid()) return Json();
  return named.json();
}

Result<> Request::edit(const std::function<void(Json&)>& change) {
  return take(shop_->client.update(*resource_, object_, change));
}

Result<> Request::set_finalizer(const std::string& name, bool wanted) {
  if (wanted == has_finalizer(object_, name)) return {};
  return edit([&](Json& object) {
    Json::Items& finalizers = object["metadata"]["finalizers"].edit_items();
    std::erase(finalizers, Json(name));
    if (wanted) finalizers.emplace_back(name);
  });
}

Result<> Request::report(const std::string& phase, const std::string& message, const Json& fields) {
  const bool new_phase = status()["phase"] != phase;
  const Time now = shop_->clock.wall();
  const auto change = [&](Json& object) {
    Json& next = object["status"];
    for (const auto& [name, value] : fields.members()) next[name] = value;
    next["phase"] = phase;
    next["message"] = message;
    if (new_phase && is_finished(next)) next["completionTime"] = format_time(now);
    set_condition(next, {"Complete", phase == "Succeeded", phase, message}, now);
  };
  KEELSON_TRY(take(shop_->client.update(*resource_, object_, change, {.subresource = "status"})));
  if (new_phase && phase == "Failed") {
    shop_->events.warning(object_, phase, message);
  } else if (new_phase) {
    shop_->events.normal(object_, phase, message);
  }
  return {};
}

Result<Next> Request::give_up(const std::string& why) {
  KEELSON_TRY(report("Failed", why));
  return Next::done();
}

Result<Next> Request::wait(const std::string& phase, const std::string& why) {
  if (shop_->clock.wall() >= deadline_of(json_)) return give_up("it took too long: " + why);
  KEELSON_TRY(report(phase, why));
  return Next::after(request_poll);
}

Result<Json> Request::await_answer(const std::string& phase, const std::string& task,
                                   const Json& job) {
  const Result<JobOutcome> outcome = drive_job(shop_->client, job);
  if (failed_with(outcome, Code::forbidden)) {
    // Such as a quota, or a policy on admission.
    KEELSON_TRY(wait(phase, outcome.error().text()));
  } else if (!outcome) {
    return fail(outcome.error());
  } else if (outcome->state == SeedProgress::State::failed) {
    KEELSON_TRY(give_up(outcome->message));
  } else if (outcome->state == SeedProgress::State::running) {
    const std::string working = "the Job " + job_identity(task).key().name + " is at work";
    KEELSON_TRY(wait(phase, outcome->message.empty() ? working : outcome->message));
  } else if (outcome->answer["snapshot"].is_null()) {
    // Its pod was deleted before we read it. Another Job finds the work done, and answers again.
    KEELSON_TRY(remove_job(shop_->client, job_identity(task)));
    KEELSON_TRY(wait(phase, "the Job's pod went before its answer was read"));
  } else {
    return outcome->answer;
  }
  return Json();
}

}  // namespace keelson::etcd::backup
