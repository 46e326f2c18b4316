#include "pki/secrets.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

namespace keelson::etcd::pki {
namespace {

using objects::authority_key;
using objects::Leaf;

/// etcd reads these files as they are, so what it can't read is refused before a member restarts.
Result<> check_mountable(const Secrets& secrets, const Leaf& leaf, const Holding& holding) {
  const auto refuse = [&](const std::string& problem) {
    return fail(Code::invalid,
                fmt::format("the {} certificate's Secret {} {}", leaf.role, leaf.secret, problem));
  };
  const Json& secret = find_secret(secrets, leaf.secret);
  if (secret.is_null()) return refuse("doesn't exist");
  for (const std::string& key :
       {std::string(authority_key), leaf.certificate_key(), leaf.private_key_key()}) {
    const std::string value = value_of(secret, key);
    if (value.empty()) {
      return refuse(fmt::format("has no {}; it needs {}, {} and {}", key, authority_key,
                                leaf.certificate_key(), leaf.private_key_key()));
    }
    if (!value.starts_with("-----BEGIN ") && value.find("\n-----BEGIN ") == value.npos) {
      return refuse(
          fmt::format("has a {} that etcd can't read; save it as PEM, in UTF-8 without "
                      "a byte order mark",
                      key));
    }
  }
  if (holding.trusted.empty()) return refuse("has no certificate in ca.pem");
  if (!holding.certificate) {
    return refuse(
        fmt::format("has a {} that isn't the unencrypted key of the first certificate in {}",
                    leaf.private_key_key(), leaf.certificate_key()));
  }
  return {};
}

/// All members share one certificate, so any name in it tells them from other servers.
std::string name_to_verify(const objects::Blueprint& blueprint, const Certificate& server) {
  if (server.hosts.empty() || server.hosts.contains(blueprint.service_host())) {
    return blueprint.service_host();
  }
  const auto telling = std::ranges::find_if(server.hosts, [](const std::string& host) {
    return host != "localhost" && host != "127.0.0.1" && host != "::1";
  });
  const std::string& host = telling != server.hosts.end() ? *telling : *server.hosts.begin();
  return host.starts_with("*.") ? blueprint.member(0) + host.substr(1) : host;
}

void note_expiry(State& state, const Certificate& certificate, bool renewed, std::string_view where,
                 Time now) {
  state.expiry = std::min(state.expiry.value_or(Time::max()), certificate.not_after);
  const Duration notice = std::min<Duration>(std::chrono::days(30),
                                             (certificate.not_after - certificate.not_before) / 6);
  if (renewed || now < certificate.not_after - notice) return;
  state.warning = fmt::format("{} {} at {}; put a new one there", where,
                              now < certificate.not_after ? "expires" : "expired",
                              format_time(certificate.not_after));
}

}  // namespace

const Json& find_secret(const Secrets& secrets, const std::string& name) {
  static const Json none;
  const auto found = secrets.find(name);
  return found == secrets.end() ? none : found->second;
}

std::string value_of(const Json& secret, std::string_view key) {
  return base64_decode(secret["data"][key].string_or()).value_or("");
}

std::string text_of(const Json& secret, std::string_view key) {
  const std::string bytes = value_of(secret, key);
  return decode_text(bytes).value_or(bytes);
}

Holding holding_of(const Secrets& secrets, const Leaf& leaf) {
  const Json& secret = find_secret(secrets, leaf.secret);
  Holding holding{.trusted = read_certificates(value_of(secret, authority_key))};
  const Bundle chain = read_certificates(value_of(secret, leaf.certificate_key()));
  if (chain.empty() || !chain.front().has_key(value_of(secret, leaf.private_key_key()))) {
    return holding;
  }
  holding.certificate = chain.front();
  // An authority that was renewed with its old key is there twice, and the later one counts.
  for (const Certificate& authority : holding.trusted) {
    if (holding.issuer && holding.issuer->not_after >= authority.not_after) continue;
    if (chain.front().signed_by(authority)) holding.issuer = authority;
  }
  return holding;
}

std::string trust_id(const objects::Tls& tls, const Secrets& secrets) {
  std::string text;
  for (const Leaf* leaf : {&tls.server, &tls.peer}) {
    if (!*leaf) continue;
    const Holding holding = holding_of(secrets, *leaf);
    std::set<std::string> sorted;
    for (const Certificate& authority : holding.trusted) sorted.insert(authority.pem);
    // Only a restart proves that a member has the new authority's leaf, and can lose the old.
    text += fmt::format("{}:{}:{}", leaf->role, fmt::join(sorted, ""),
                        leaf->generated && holding.issuer ? holding.issuer->pem : "");
  }
  return text.empty() ? "" : short_hash(text);
}

Result<State> assess(const objects::Blueprint& blueprint, const Secrets& secrets, Time now) {
  const objects::Tls& tls = blueprint.tls;
  State state{.trust = trust_id(tls, secrets)};
  for (const Leaf* leaf : {&tls.server, &tls.peer, &tls.client}) {
    if (!*leaf) continue;
    const Holding holding = holding_of(secrets, *leaf);
    KEELSON_TRY(check_mountable(secrets, *leaf, holding));
    if (holding.issuer) {
      note_expiry(
          state, *holding.issuer, leaf->generated && tls.authority_generated,
          "the authority in the Secret " + (leaf->generated ? tls.authority_secret : leaf->secret),
          now);
    }
    if (!holding.certificate) continue;
    note_expiry(state, *holding.certificate, leaf->generated,
                "the certificate in the Secret " + leaf->secret, now);
    if (!tls.server || leaf == &tls.peer) continue;
    // The server's own comes first, and stays if there is no client's.
    const Json& secret = find_secret(secrets, leaf->secret);
    const std::string trusted = to_pem(holding.trusted);
    if (trusted != state.access.authority) state.access.authority += trusted;
    state.access.certificate = value_of(secret, leaf->certificate_key());
    state.access.key = value_of(secret, leaf->private_key_key());
    if (leaf == &tls.server) {
      state.access.server_name = name_to_verify(blueprint, *holding.certificate);
    }
  }
  return state;
}

}  // namespace keelson::etcd::pki
