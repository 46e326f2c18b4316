#include "pki/rotation.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::etcd::pki {
namespace {

using objects::authority_key;
using objects::Blueprint;
using objects::Leaf;

constexpr std::chrono::days default_leaf_lifetime(365);
constexpr std::chrono::days default_authority_lifetime(3650);
constexpr std::chrono::hours default_overlap(24);

constexpr std::string_view format_annotation = "etcd.keelson.dev/format";
constexpr std::string_view request_annotation = "etcd.keelson.dev/rotate-ca";
constexpr std::string_view stage_annotation = "etcd.keelson.dev/stage-began";

struct Signer {
  Certificate certificate;
  std::string key;
};

std::optional<Signer> signer_of(const Json& secret, std::string_view certificates,
                                std::string_view private_key) {
  std::string key = text_of(secret, private_key);
  for (Certificate& each : read_certificates(text_of(secret, certificates))) {
    if (each.is_authority && each.has_key(key)) return Signer{std::move(each), std::move(key)};
  }
  return std::nullopt;
}

bool holds(const Bundle& bundle, const Certificate& certificate) {
  return std::ranges::find(bundle, certificate) != bundle.end();
}

Bundle united(Bundle bundle, const Bundle& more) {
  for (const Certificate& each : more) {
    if (!holds(bundle, each)) bundle.push_back(each);
  }
  return bundle;
}

/// It was issued before the lifetime was shortened.
bool outlives(const Certificate& certificate, std::optional<Duration> lifetime) {
  return lifetime && certificate.not_after - certificate.not_before > *lifetime + *lifetime / 10;
}

std::set<std::string> hosts_for(const Blueprint& blueprint, const Leaf& leaf) {
  if (leaf.role == "client") return {};
  std::set<std::string> hosts{blueprint.service_host(), blueprint.headless_host(),
                              "*." + blueprint.headless_host()};
  if (leaf.role == "peer") return hosts;
  const std::string qualified = blueprint.service() + "." + blueprint.ns;
  hosts.insert({blueprint.service(), qualified, qualified + ".svc", "localhost", "127.0.0.1"});
  for (const std::string& host : blueprint.tls.extra_hosts) hosts.insert(canonical_host(host));
  return hosts;
}

class Rotator {
 public:
  Rotator(const Blueprint& blueprint, Secrets secrets, Time now)
      : blueprint_(blueprint), tls_(blueprint.tls), secrets_(std::move(secrets)), now_(now) {
    for (const Leaf* leaf : {&tls_.server, &tls_.peer, &tls_.client}) {
      if (leaf->generated) held_.emplace_back(leaf, holding_of(secrets_, *leaf));
    }
  }

  Result<Rotation> run(const std::vector<std::string>& running) {
    const std::string trust = trust_id(tls_, secrets_);
    members_current_ = std::ranges::all_of(running, [&](const auto& id) { return id == trust; });
    if (tls_.authority_generated) KEELSON_TRY(keep_authority());
    KEELSON_TRY(read_authority());
    for (const auto& [leaf, holding] : held_) KEELSON_TRY(keep_leaf(*leaf, holding));
    if (tls_.authority_generated && !result_.rotating && result_.changes.empty()) forget_previous();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Json& authority_secret() const {
    return find_secret(secrets_, tls_.authority_secret);
  }

  /// True once `time` has come. Until then it is noted as due.
  bool reached(Time time) {
    if (now_ < time) result_.due = std::min(result_.due.value_or(Time::max()), time);
    return now_ >= time;
  }

  /// What an earlier cluster of this name left becomes ours, or it would be collected.
  [[nodiscard]] Json editable(const std::string& name) const {
    Json secret = find_secret(secrets_, name);
    const bool is_new = secret.is_null();
    Json& metadata = secret["metadata"];
    if (is_new) {
      metadata = Json::object({{"name", name}, {"namespace", blueprint_.ns}});
      metadata["labels"][objects::cluster_label] = blueprint_.name;
      metadata["ownerReferences"].push_back(blueprint_.owner());
    } else if (metadata.get("ownerReferences")[0]["kind"] == objects::clusters().kind) {
      metadata["ownerReferences"][0] = blueprint_.owner();
    }
    return secret;
  }

  void write(Json secret, Notice notice) {
    const std::string name(secret.get("metadata")["name"].string_or());
    const Json& before = find_secret(secrets_, name);
    if (secret.get("data") == before["data"] &&
        secret.get("metadata")["ownerReferences"] == before["metadata"]["ownerReferences"]) {
      return;
    }
    secret["metadata"]["annotations"][format_annotation] = "1";
    secrets_[name] = secret;
    result_.changes.push_back({std::move(secret), std::move(notice)});
  }

  Result<> keep_authority() {
    Json secret = editable(tls_.authority_secret);
    const bool exists = !authority_secret().is_null();
    const auto old = signer_of(authority_secret(), authority_key, authority_private_key);
    if (exists && !old) return {};  // Somebody has edited it, and read_authority says so.
    if (old) {
      const Json& answered = authority_secret()["metadata"]["annotations"][request_annotation];
      const bool wanted = reached(old->certificate.renewal()) ||
                          outlives(old->certificate, tls_.authority_lifetime) ||
                          (!tls_.rotation_request.empty() && answered != tls_.rotation_request);
      const bool busy = authority_secret()["data"].contains(previous_private_key) &&
                        now_ < old->certificate.not_after;
      if (!wanted || busy) {
        write(std::move(secret), {});
        return {};
      }
      secret["data"][previous_authority] = base64_encode(old->certificate.pem);
      secret["data"][previous_private_key] = base64_encode(old->key);
    }
    // Other authorities that the user has added stay.
    Bundle others = read_certificates(text_of(secret, authority_key));
    if (old) std::erase(others, old->certificate);
    const net::Identity made = KEELSON_TRY(
        new_authority(now_, tls_.authority_lifetime.value_or(default_authority_lifetime)));
    secret["data"][authority_key] = base64_encode(made.certificate + to_pem(others));
    secret["data"][authority_private_key] = base64_encode(made.private_key);
    secret["metadata"]["annotations"][request_annotation] = tls_.rotation_request;
    write(std::move(secret), {"AuthorityCreated", "Made a certificate authority in the Secret " +
                                                      tls_.authority_secret});
    return {};
  }

  Result<> read_authority() {
    const auto signer = signer_of(authority_secret(), authority_key, authority_private_key);
    if (!signer) {
      return fail(Code::invalid,
                  fmt::format("the authority's Secret {} {}", tls_.authority_secret,
                              authority_secret().is_null()
                                  ? "doesn't exist"
                                  : "needs a CA certificate in ca.pem, and its unencrypted key in "
                                    "ca-key.pem"));
    }
    signer_ = *signer;
    wanted_ = united({}, read_certificates(text_of(authority_secret(), authority_key)));
    previous_ = signer_of(authority_secret(), previous_authority, previous_private_key);
    if (previous_ && now_ >= previous_->certificate.not_after) previous_.reset();
    for (const auto& [leaf, holding] : held_) {
      trusted_anywhere_ = united(trusted_anywhere_, holding.trusted);
      const bool moved = holding.certificate && holding.certificate->signed_by(signer_.certificate);
      all_trust_ = all_trust_ && holds(holding.trusted, signer_.certificate);
      any_moved_ = any_moved_ || moved;
      all_moved_ = all_moved_ && moved;
      last_stage_ = std::max(last_stage_, stage_began(*leaf));
    }
    return {};
  }

  [[nodiscard]] Time stage_began(const Leaf& leaf) const {
    const Json& annotations = find_secret(secrets_, leaf.secret)["metadata"]["annotations"];
    return std::clamp(parse_time(annotations[stage_annotation].string_or()).value_or(Time()),
                      Time(), now_);
  }

  /// The overlap is cut short so that the rotation ends before `limit`.
  bool overlap_has_passed(Time since, Time limit) {
    return reached(since + std::min(tls_.overlap.value_or(default_overlap), (limit - since) / 3));
  }

  /// Who is to issue the leaf now. Null while it has to stay with an authority whose key is gone.
  const Signer* choose_issuer(const Leaf& leaf, const Holding& holding) {
    const Signer* previous = previous_ ? &*previous_ : nullptr;
    if (!holding.certificate || !holding.issuer) {
      return previous != nullptr && !any_moved_ ? previous : &signer_;
    }
    const Certificate& certificate = *holding.certificate;
    if (certificate.signed_by(signer_.certificate)) return &signer_;
    if (previous != nullptr && !certificate.signed_by(previous->certificate)) previous = nullptr;
    const Time limit = previous != nullptr
                           ? holding.issuer->not_after
                           : std::min(holding.issuer->not_after, certificate.not_after);
    if (reached(limit)) return &signer_;  // It no longer works, so there is nothing to protect.
    const bool ready = all_trust_ && members_current_;
    return ready && overlap_has_passed(stage_began(leaf), limit) ? &signer_ : previous;
  }

  Bundle choose_trust(const Holding& holding, const Signer* issuer) {
    Bundle bundle = united(holding.trusted.empty() ? trusted_anywhere_ : holding.trusted, wanted_);
    if (issuer != nullptr) bundle = united(std::move(bundle), {issuer->certificate});
    Time limit;
    for (const Certificate& each : bundle) {
      if (!holds(wanted_, each)) limit = std::max(limit, each.not_after);
    }
    if (bundle.size() == wanted_.size()) return bundle;
    result_.rotating = true;
    const bool ready = all_trust_ && all_moved_ && members_current_;
    return ready && overlap_has_passed(last_stage_, limit) ? wanted_ : bundle;
  }

  Result<> keep_leaf(const Leaf& leaf, const Holding& holding) {
    const Signer* issuer = choose_issuer(leaf, holding);
    const Bundle trusted = choose_trust(holding, issuer);
    result_.rotating = result_.rotating || issuer != &signer_;
    Json secret = editable(leaf.secret);
    Json& began = secret["metadata"]["annotations"][stage_annotation];
    Notice notice;
    if (trusted != holding.trusted) {
      secret["data"][authority_key] = base64_encode(to_pem(trusted));
      began = format_time(now_);
      notice = {"TrustChanged",
                fmt::format("The Secret {} now trusts {} {}", leaf.secret, trusted.size(),
                            trusted.size() == 1 ? "authority" : "authorities")};
    }

    const std::set<std::string> hosts = hosts_for(blueprint_, leaf);
    const std::optional<Certificate>& old = holding.certificate;
    const bool same_issuer = issuer != nullptr && old && old->signed_by(issuer->certificate);
    const bool good = same_issuer && !reached(old->renewal()) && old->hosts == hosts &&
                      !outlives(*old, tls_.leaf_lifetime);
    if (issuer != nullptr && !good) {
      const Duration lifetime = tls_.leaf_lifetime.value_or(default_leaf_lifetime);
      // etcd also calls itself and its peers, so every leaf is a client's too.
      const net::Identity made = KEELSON_TRY(new_leaf({issuer->certificate.pem, issuer->key},
                                                      {.common_name = "root",
                                                       .hosts = {hosts.begin(), hosts.end()},
                                                       .server = !hosts.empty(),
                                                       .client = true},
                                                      now_, lifetime));
      secret["data"][leaf.certificate_key()] = base64_encode(made.certificate);
      secret["data"][leaf.private_key_key()] = base64_encode(made.private_key);
      if (!same_issuer) began = format_time(now_);
      reached(read_certificates(made.certificate).at(0).renewal());
      notice = {same_issuer ? "CertificateRenewed" : "CertificateIssued",
                fmt::format("The Secret {} has a new {} certificate, valid until {}", leaf.secret,
                            leaf.role, format_time(now_ + lifetime))};
    }
    if (began.is_null()) began = format_time(now_);
    write(std::move(secret), std::move(notice));
    return {};
  }

  void forget_previous() {
    Json secret = editable(tls_.authority_secret);
    secret["data"].erase(previous_authority);
    secret["data"].erase(previous_private_key);
    write(std::move(secret), {"AuthorityRotated", "The old authority is no longer trusted"});
  }

  const Blueprint& blueprint_;
  const objects::Tls& tls_;
  Secrets secrets_;
  Time now_;
  Rotation result_;

  // As things were before any change.
  std::vector<std::pair<const Leaf*, Holding>> held_;
  Bundle trusted_anywhere_;
  bool members_current_ = false;
  bool all_trust_ = true;
  bool any_moved_ = false;
  bool all_moved_ = true;
  Time last_stage_;

  Signer signer_;
  std::optional<Signer> previous_;
  Bundle wanted_;
};

}  // namespace

Result<Rotation> rotate(const Blueprint& blueprint, Secrets secrets,
                        const std::vector<std::string>& running, Time now) {
  if (blueprint.tls.authority_secret.empty()) return Rotation();
  for (const auto& [name, secret] : secrets) {
    const std::string_view format =
        secret["metadata"]["annotations"][format_annotation].string_or("1");
    if (format == "1") continue;
    return fail(Code::invalid, fmt::format("the Secret {} has format {}; run a newer Keelson", name,
                                           quote(format)));
  }
  return Rotator(blueprint, std::move(secrets), now).run(running);
}

}  // namespace keelson::etcd::pki
