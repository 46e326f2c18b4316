#include "certificate_rotation.h"

#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

std::string secret_value(const Json& data, const std::string& key) {
  return base64_decode(data[key].string_or()).value_or("");
}

void set_secret_value(Json& data, const std::string& key, const std::string& value) {
  if (value.empty()) {
    data.erase(key);
  } else {
    data[key] = base64_encode(value);
  }
}

std::optional<Issue> load_issue(const Json& data, const std::string& prefix) {
  Issue issue{secret_value(data, prefix + "ca.crt"), secret_value(data, prefix + "tls.crt"),
              secret_value(data, prefix + "tls.key")};
  if (!net::check_issued_by({issue.certificate, issue.key}, issue.authority)) return std::nullopt;
  const std::string hosts = secret_value(data, prefix + "hosts");
  for (const std::string_view host : split(hosts, '\n')) {
    if (!host.empty()) issue.hosts.emplace_back(host);
  }
  return issue;
}

void store_issue(Json& data, const std::string& prefix, const Issue& issue) {
  std::string hosts;
  for (const std::string& host : issue.hosts) hosts += host + '\n';
  set_secret_value(data, prefix + "ca.crt", issue.authority);
  set_secret_value(data, prefix + "tls.crt", issue.certificate);
  set_secret_value(data, prefix + "tls.key", issue.key);
  set_secret_value(data, prefix + "hosts", hosts);
}

Result<Issue> new_issue(std::vector<std::string> hosts, std::chrono::seconds lifetime) {
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  // Some verifiers try only the first authority of a name.
  auto authority =
      KEELSON_TRY(net::create_authority("keelson-webhooks-" + random_suffix(10), lifetime));
  auto leaf = KEELSON_TRY(net::issue_certificate(
      authority,
      {.common_name = "webhooks", .hosts = hosts, .server = true, .lifetime = lifetime}));
  return Issue{std::move(authority.certificate), std::move(leaf.certificate),
               std::move(leaf.private_key), std::move(hosts)};
}

bool valid_at(const std::optional<Issue>& issue, Time time) {
  return issue && net::certificate_expiry(issue->authority).value_or(Time::min()) > time;
}

bool covers_hosts(const Issue& issue, const std::vector<std::string>& hosts) {
  return std::ranges::all_of(
      hosts, [&](const std::string& host) { return std::ranges::count(issue.hosts, host) > 0; });
}

}  // namespace

Rotation Rotation::from_data(const Json& data) {
  Rotation stored{load_issue(data, ""), load_issue(data, "next-"),
                  secret_value(data, "previous-ca.crt")};
  if (!net::certificate_expiry(stored.previous)) stored.previous.clear();
  return stored;
}

void Rotation::store_in(Json& data) const {
  store_issue(data, "", current.value_or(Issue()));
  store_issue(data, "next-", next.value_or(Issue()));
  set_secret_value(data, "previous-ca.crt", previous);
}

std::string Rotation::bundle() const {
  return (current ? current->authority : "") + (next ? next->authority : "") + previous;
}

Result<Rotation> rotate(Rotation stored, const Rotation& serving, Duration published_for,
                        const IssuedCertificates& options, Time now) {
  if (!valid_at(stored.next, now)) stored.next.reset();
  if (!valid_at(stored.current, now)) {
    if (stored.next) return Rotation{stored.next, {}, stored.current.value_or(Issue()).authority};
    Issue fresh = KEELSON_TRY(new_issue(options.hosts, options.lifetime));
    if (!valid_at(serving.current, now)) return Rotation{.current = std::move(fresh)};
    // The Secret was deleted or damaged. Replace what is in use, but in the usual steps.
    return Rotation{serving.current, std::move(fresh),
                    serving.next.value_or(Issue()).authority + serving.previous};
  }

  const bool settled = published_for >= options.overlap;
  if (stored.next) {
    return settled ? Rotation{stored.next, {}, stored.current->authority} : stored;
  }
  if (settled) stored.previous.clear();
  // The old hosts stay too, or replicas that disagree on them would rotate for ever.
  if (!covers_hosts(*stored.current, options.hosts)) {
    std::vector<std::string> hosts = stored.current->hosts;
    hosts.insert(hosts.end(), options.hosts.begin(), options.hosts.end());
    stored.next = KEELSON_TRY(new_issue(std::move(hosts), options.lifetime));
  } else if (!valid_at(stored.current, now + options.lifetime / 2)) {
    stored.next = KEELSON_TRY(new_issue(options.hosts, options.lifetime));
  }
  return stored;
}

}  // namespace keelson::detail
