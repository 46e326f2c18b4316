#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/scheduler/adapter.h>
#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {

Result<> Call::pause(Duration duration) const {
  Clock& clock = Clock::system();
  if (duration > Duration::zero())
    clock.sleep_until(std::min(clock.after(duration), deadline), stop);
  if (stop.stop_requested()) return fail(Code::cancelled, "stopped, or the scheduler was closed");
  if (clock.now() >= deadline) return fail(Code::timeout, "timed out");
  return {};
}

Result<Json> Adapter::get(Kind kind, const Key& key, const Call& call) {
  Page<> page = KEELSON_TRY(list({.kind = kind, .ns = key.ns}, call));
  for (Json& manifest : page.items) {
    if (key_of(manifest) == key) return std::move(manifest);
  }
  return fail(Code::not_found, "not found");
}

Result<> Adapter::watch(const Query& /*query*/, const std::string& /*position*/,
                        const EachChange& /*each*/, const Call& call) {
  return call.pause(std::chrono::seconds(2));
}

Result<std::vector<Json>> Adapter::pods_on(const std::string& node, const Call& call) {
  Page<> page = KEELSON_TRY(list({.kind = Kind::pod}, call));
  std::erase_if(page.items, [&](const Json& pod) { return pod["spec"]["nodeName"] != node; });
  return std::move(page.items);
}

Result<std::vector<Event>> Adapter::events(const Pod& /*pod*/, const Call& /*call*/) {
  return unsupported("this backend", Kind::pod, "events");
}

Result<> Adapter::logs(const Pod& /*pod*/, const LogOptions& /*options*/, const EachPiece& /*each*/,
                       const Call& /*call*/) {
  return unsupported("this backend", Kind::pod, "logs");
}

Result<std::vector<Json>> Adapter::parse(std::string_view bytes, const Call& /*call*/) {
  return parse_manifest(bytes);
}

Failure unsupported(std::string_view backend, Kind kind, std::string_view what,
                    std::string_view why) {
  std::string message(backend);
  message.append(" does not support ").append(what).append(" of a ").append(info(kind).name);
  if (!why.empty()) message.append(": ").append(why);
  return fail(Error{.code = Code::invalid,
                    .message = std::move(message),
                    .reason = std::string(reason_unsupported)});
}

Result<> check_extra(const Settings& settings, std::initializer_list<std::string_view> known) {
  for (const auto& entry : settings.extra) {
    if (std::ranges::find(known, entry.first) != known.end()) continue;
    std::string names;
    for (const std::string_view name : known) names.append(names.empty() ? "" : ", ").append(name);
    return fail(Code::invalid, "there is no setting " + quote(entry.first) +
                                   (names.empty() ? names : "; there are " + names));
  }
  return {};
}

void write_log(const Logger& logger, log::Level level, std::string_view message,
               log::Fields fields) {
  if (logger) {
    logger({Clock::system().wall(), level, message, {fields.begin(), fields.size()}});
  } else if (level != log::Level::off) {
    constexpr std::array writers{log::debug, log::info, log::warn, log::error};
    writers.at(static_cast<std::size_t>(level))(message, fields);
  }
}

}  // namespace keelson::scheduler
