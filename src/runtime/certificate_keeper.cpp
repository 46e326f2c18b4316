#include "certificate_keeper.h"

#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

constexpr std::string_view keeper_mark = "keelson.dev/webhook-certificates";

bool has_bundle(const Object& configuration, const std::string& encoded) {
  const Json whole = configuration.json().value_or(Json());
  return std::ranges::all_of(whole["webhooks"].items(), [&](const Json& webhook) {
    return webhook["clientConfig"]["caBundle"].string_or() == encoded;
  });
}

bool is_ours_or_blank(const Json& secret) {
  return secret["metadata"]["annotations"].contains(keeper_mark) ||
         std::ranges::all_of(secret["data"].members(),
                             [](const auto& entry) { return entry.second.string_or().empty(); });
}

}  // namespace

CertificateKeeper::CertificateKeeper(const Client& client, IssuedCertificates options)
    : client_(client.with_json()), options_(std::move(options)) {
  if (options_.secret.ns.empty()) options_.secret.ns = client.config().ns;
}

net::Identity CertificateKeeper::identity() const {
  if (!serving_.current) return {};
  return {serving_.current->certificate, serving_.current->key};
}

Result<> CertificateKeeper::read_configurations(std::vector<Configuration>& found,
                                                const std::stop_token& stop) {
  Result<> result;
  const auto read_all = [&](const std::string& kind, const std::vector<std::string>& names) {
    const Resource resource{"admissionregistration.k8s.io", "v1", kind, to_lower(kind) + 's',
                            false};
    for (const std::string& name : names) {
      Result<Object> read = client_.get(resource, {.name = name}, {}, stop);
      if (read) {
        missing_.erase(kind + name);
        found.push_back({resource, *std::move(read)});
      } else if (!failed_with(read, Code::not_found)) {
        result = fail(read.error());
      } else if (missing_.insert(kind + name).second) {
        log::warn("a webhook configuration doesn't exist yet", {{"kind", kind}, {"name", name}});
      }
    }
  };
  read_all("ValidatingWebhookConfiguration", options_.validating);
  read_all("MutatingWebhookConfiguration", options_.mutating);
  return result;
}

Result<> CertificateKeeper::update_secret(const std::stop_token& stop) {
  const auto secrets = client_.api({"", "v1", "Secret", "secrets"}, options_.secret.ns);
  const Result<Object> read = secrets.get(options_.secret.name, {}, stop);
  Json secret = Json::object({{"type", "kubernetes.io/tls"}});
  secret["metadata"]["name"] = options_.secret.name;
  if (!failed_with(read, Code::not_found)) secret = KEELSON_TRY(KEELSON_TRY(read).json());
  if (!is_ours_or_blank(secret)) {
    return fail(Code::invalid, "the Secret " + quote(options_.secret.text()) +
                                   " holds someone else's data; choose another name");
  }

  const Rotation stored = Rotation::from_data(secret.get("data"));
  if (stored != serving_) published_since_.reset();
  const Clock& clock = Clock::system();
  const Duration published_for = published_since_ ? clock.now() - *published_since_ : Duration();
  Rotation wanted = KEELSON_TRY(rotate(stored, serving_, published_for, options_, clock.wall()));
  if (wanted != stored) {
    published_since_.reset();
    secret["metadata"]["annotations"][keeper_mark] = "true";
    wanted.store_in(secret["data"]);
    KEELSON_TRY(read ? secrets.replace(secret, {}, stop) : secrets.create(secret, {}, stop));
  }
  serving_ = std::move(wanted);
  return {};
}

Result<> CertificateKeeper::check(const std::stop_token& stop) {
  // Configurations first. The Secret is then at least as new as their bundles, so a conditional
  // write can't undo another replica's.
  std::vector<Configuration> configurations;
  Result<> result = read_configurations(configurations, stop);
  std::string bundle = base64_encode(serving_.bundle());
  const auto is_current = [&](const Configuration& each) { return has_bundle(each.read, bundle); };
  // An outage counts for nothing either: other replicas couldn't follow during it.
  if (!result || !std::ranges::all_of(configurations, is_current)) published_since_.reset();
  KEELSON_TRY(update_secret(stop));

  bundle = base64_encode(serving_.bundle());
  const auto trust = [&](Json& configuration) {
    for (Json& webhook : configuration["webhooks"].edit_items()) {
      webhook["clientConfig"]["caBundle"] = bundle;
    }
  };
  for (const Configuration& each : configurations) {
    if (is_current(each)) continue;
    const Result<Object> written = client_.update(each.resource, each.read, trust, {}, stop);
    if (!written) result = fail(written.error());
  }
  if (result && !published_since_) published_since_ = Clock::system().now();
  return result;
}

}  // namespace keelson::detail
