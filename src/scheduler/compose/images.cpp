#include "compose/images.h"

#include <algorithm>
#include <cctype>

#include <keelson/core/text.h>

#include "compose/labels.h"
#include "compose/output.h"

namespace keelson::scheduler::compose {
namespace {

constexpr std::string_view docker_hub = "https://index.docker.io/v1/";

// A helper that fails has no credential, and a public image needs none.
Json ask_credential_helper(const std::string& helper, const std::string& registry,
                           const Call& call) {
  if (helper.find('/') != std::string::npos) return {};
  const auto output =
      run_process({"docker-credential-" + helper, {"get"}}, {.input = registry}, call.stop);
  if (!output || !output->status.ok()) return {};
  const Json found = Json::parse(output->out).value_or(Json());
  if (found["Username"] == "<token>") return Json::object({{"identitytoken", found["Secret"]}});
  return Json::object({{"username", found["Username"]}, {"password", found["Secret"]}});
}

Result<Json> registry_credentials(const std::string& folder, const std::string& registry,
                                  const Call& call) {
  const Json config = KEELSON_TRY(read_docker_config(folder));
  const std::string helper(
      config["credHelpers"][registry].string_or(config["credsStore"].string_or()));
  if (!helper.empty()) return ask_credential_helper(helper, registry, call);
  const Json& auths = config["auths"];
  const Json& entry = auths.contains(registry) ? auths[registry] : auths["https://" + registry];
  if (entry.contains("identitytoken")) {
    return Json::object({{"identitytoken", entry["identitytoken"]}});
  }
  const std::string pair = base64_decode(entry["auth"].string_or()).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos) return Json();
  return Json::object({{"username", pair.substr(0, colon)}, {"password", pair.substr(colon + 1)}});
}

Result<> pull_image(Engine& engine, const ImageName& name, const Call& call) {
  EngineRequest request{
      "POST", "/images/create", {{"fromImage", name.repository}, {"tag", name.version}}};
  Json credentials =
      KEELSON_TRY(registry_credentials(engine.endpoint().config_folder, name.registry, call));
  if (!credentials.is_null()) {
    credentials["serveraddress"] = name.registry;
    std::string encoded = base64_encode(credentials.dump());
    std::ranges::replace(encoded, '+', '-');
    std::ranges::replace(encoded, '/', '_');
    request.headers.push_back({"X-Registry-Auth", encoded});
  }
  net::ResponseStream stream = KEELSON_TRY(engine.open(request, call));
  // The status is sent before the work is done.
  return read_json_lines(stream, call, [](const Json& progress) -> Result<> {
    if (!progress.contains("errorDetail") && !progress.contains("error")) return {};
    const auto said = progress["errorDetail"]["message"].string_or(progress["error"].string_or());
    return fail(Code::unavailable, printable(truncate(said, 2000)));
  });
}

}  // namespace

Result<ImageName> parse_image_name(const std::string& image) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("._-/:@").find(c) != std::string_view::npos;
  };
  // It becomes part of a path.
  if (image.empty() || std::isalnum(static_cast<unsigned char>(image[0])) == 0 ||
      !std::ranges::all_of(image, is_plain) || image.find("/.") != std::string::npos ||
      image.find("//") != std::string::npos || image.ends_with(':') || image.ends_with('@')) {
    return fail(Code::invalid, quote(image) + " is not the name of an image");
  }
  const std::size_t at = image.find('@');
  ImageName name{std::string(docker_hub), image.substr(0, at), "latest"};
  if (const std::size_t last = name.repository.find_last_of(":/");
      last != std::string::npos && name.repository[last] == ':') {
    name.version = name.repository.substr(last + 1);
    name.repository.erase(last);
  }
  if (at != std::string::npos) name.version = image.substr(at + 1);
  const std::string first = name.repository.substr(0, name.repository.find('/'));
  const bool is_host = first == "localhost" || first.find_first_of(".:") != std::string::npos;
  if (first != name.repository && is_host && first != "docker.io") name.registry = first;
  return name;
}

Result<Json> inspect_image(Engine& engine, const std::string& image, const Call& call) {
  KEELSON_TRY(parse_image_name(image));
  return engine.ask({.path = "/images/" + image + "/json"}, call);
}

Result<> provide_image(Engine& engine, const Container& container, const Call& call) {
  const ImageName name = KEELSON_TRY(parse_image_name(container.image));
  const std::string& policy = container.image_pull_policy;
  const bool implied = policy.empty() && name.version == "latest";
  if (policy != "Always" && !implied) {
    const Result<Json> present = inspect_image(engine, container.image, call);
    if (present) return {};
    if (policy == "Never" || present.error().code != Code::not_found) return fail(present.error());
  }
  const Result<> pulled = pull_image(engine, name, call);
  if (pulled) return {};
  Error error = pulled.error().during("pull " + quote(container.image));
  if (implied) error.message += "; for a local image, set imagePullPolicy: IfNotPresent";
  return fail(std::move(error));
}

}  // namespace keelson::scheduler::compose
