#include "behaviour.h"

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "images.h"

namespace keelson::sandbox {

bool Behaviour::Fault::hits(std::string_view image) const {
  return images == "true" || (images != "false" && lists_image(images, image));
}

Behaviour Behaviour::of(const Json& pod, const NodeOptions& options) {
  Behaviour behaviour{.start_delay = options.start_delay, .crash_backoff = options.crash_backoff};
  const std::map<std::string_view, Duration*> delays{
      {annotations::start_delay, &behaviour.start_delay},
      {annotations::resize_delay, &behaviour.resize_delay},
      {annotations::stop_delay, &behaviour.stop_delay},
      {annotations::sync_delay, &behaviour.sync_delay}};
  const std::map<std::string_view, std::string*> lists{
      {annotations::never_ready, &behaviour.never_ready.images},
      {annotations::crash_once, &behaviour.crash_once.images},
      {annotations::crash_loop, &behaviour.crash_loop.images},
      {annotations::pull_error, &behaviour.pull_error.images},
      {annotations::failed, &behaviour.failed.images},
      {annotations::same_image, &behaviour.same_image}};

  for (const auto& [key, value] : pod["metadata"]["annotations"].members()) {
    const std::string_view text = trim(value.string_or());
    if (const auto list = lists.find(key); list != lists.end()) {
      *list->second = text;
    } else if (const auto delay = delays.find(key); delay != delays.end()) {
      const auto parsed = parse_duration(text);
      if (parsed && parsed->count() >= 0 && *parsed <= std::chrono::hours(24)) {
        *delay->second = *parsed;
      } else {
        behaviour.mistake =
            fmt::format("the annotation {} is {}, not a duration from 0s to 24h", key, quote(text));
      }
    } else if (key == annotations::resize) {
      if (text == "Infeasible" || text == "Deferred") {
        behaviour.resize_refusal = text;
      } else {
        behaviour.mistake =
            fmt::format("the annotation {} is {}, not Infeasible or Deferred", key, quote(text));
      }
    } else if (key.starts_with("sandbox.keelson.dev/") && key != annotations::loopback) {
      behaviour.mistake = fmt::format("the sandbox has no pod annotation {}", quote(key));
    }
  }
  if (!pod["metadata"]["annotations"].contains(annotations::resize_delay)) {
    behaviour.resize_delay = behaviour.start_delay;
  }
  const std::int64_t grace = pod["metadata"]["deletionGracePeriodSeconds"].int_or(
      pod["spec"]["terminationGracePeriodSeconds"].int_or(30));
  if (grace <= std::chrono::floor<std::chrono::seconds>(behaviour.stop_delay).count()) {
    behaviour.stop_delay = std::chrono::seconds(grace);
  }
  return behaviour;
}

std::string_view Behaviour::known_as(std::string_view image) const {
  return lists_image(same_image, image) ? trim(split(same_image, ',').front()) : image;
}

}  // namespace keelson::sandbox
