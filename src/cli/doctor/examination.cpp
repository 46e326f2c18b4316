#include "examination.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <keelson/client/discovery.h>
#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/net/certificates.h>

#include "connection.h"
#include "installation.h"
#include "permissions.h"

namespace keelson::cli::doctor {
namespace {

using Report = std::function<void(const Finding&)>;

// Longer than the 2 s between a leader's renewals.
constexpr std::chrono::seconds renewal_wait{3};

Resource kind_defined_by(const Json& definition) {
  const Json& spec = definition["spec"];
  return {std::string(spec["group"].string_or()),
          std::string(spec["versions"][0]["name"].string_or()),
          std::string(spec["names"]["kind"].string_or()),
          std::string(spec["names"]["plural"].string_or())};
}

// What a plugin or a mounted token gives is renewed without anybody's help.
void check_expiry(const Config& config, const Report& report) {
  const Time now = Clock::system().wall();
  const std::string certificate = config.certificate_file.empty()
                                      ? config.http.tls.certificate
                                      : read_file(config.certificate_file).value_or("");
  if (const auto expiry = net::certificate_expiry(certificate)) {
    report(judge_expiry("the client certificate", *expiry, now));
  }
  if (const auto expiry = token_expiry(config.token); expiry && config.token_file.empty()) {
    report(judge_expiry("the token", *expiry, now));
  }
}

// A step fails only if the server has stopped answering.
class Examination {
 public:
  Examination(const Brief& brief, Client client, const Report& report, std::stop_token stop)
      : brief_(brief), client_(std::move(client)), report_(report), stop_(std::move(stop)) {}

  Result<> run() {
    KEELSON_TRY(check_server());
    KEELSON_TRY(check_identity());
    const std::vector<Component> components = KEELSON_TRY(check_definitions());
    const bool controllers = std::ranges::any_of(
        components, [](const Component& each) { return !each.definitions.empty(); });
    KEELSON_TRY(unless_forbidden("namespaces", check_namespaces(controllers)));
    for (const Component& component : components) {
      KEELSON_TRY(unless_forbidden("permissions", check_permissions(component)));
    }
    if (served_.empty()) return {};
    KEELSON_TRY(unless_forbidden("leader", check_leaders()));
    return unless_forbidden("objects", check_objects());
  }

 private:
  [[nodiscard]] Time server_time() const { return Clock::system().wall() + skew_; }

  Result<> unless_forbidden(std::string check, Result<> result) const {
    if (!failed_with(result, Code::forbidden)) return result;
    report_({Verdict::skipped, std::move(check), result.error().message});
    return {};
  }

  // Null if there is none.
  Result<Json> read(const Resource& resource, const Key& key) const {
    const Result<Object> object = client_.get(resource, key);
    return failed_with(object, Code::not_found) ? Json() : KEELSON_TRY(object).json();
  }

  Result<> check_server() {
    const Time asked = Clock::system().wall();
    const net::Response answer = KEELSON_TRY(client_.request({.path = "/version"}));
    const Time answered = Clock::system().wall();
    report_({Verdict::ok, "connection", "it answered in " + format_duration(answered - asked)});
    report_(judge_tls(client_.config()));
    const Json version = Json::parse(answer.body).value_or(Json());
    report_(judge_version(version["gitVersion"].string_or()));
    if (const auto date = parse_http_date(net::find_header(answer.headers, "date"))) {
      report_(judge_clock(*date, asked, answered));
      skew_ = *date - answered;
    }
    return {};
  }

  Result<> check_identity() {
    const Resource reviews{"authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews",
                           false};
    const Result<Object> answer = client_.send(Write::create(reviews, "", Json::object()));
    if (failed_with(answer, Code::not_found)) return {};  // Before Kubernetes 1.28.
    const Json review = KEELSON_TRY(KEELSON_TRY(answer).json());
    caller_ = review["status"]["userInfo"]["username"].string_or();
    report_({Verdict::ok, "credentials", "the server knows you as " + caller_});
    return {};
  }

  // The server lists nothing in a namespace that is misspelt, and doesn't complain.
  Result<> check_namespaces(bool with_lease) const {
    const Resource& resource = *find_builtin_resource("v1", "Namespace");
    std::set<std::string> names(brief_.part.namespaces.begin(), brief_.part.namespaces.end());
    if (with_lease && brief_.lease_is_known) names.insert(brief_.part.lease.ns);
    for (const std::string& name : names) {
      if (!KEELSON_TRY(read(resource, {"", name})).is_null()) continue;
      const bool of_lease = with_lease && name == brief_.part.lease.ns;
      report_({of_lease ? Verdict::failed : Verdict::warning, "namespaces",
               fmt::format("there is no namespace {}{}", name, of_lease ? " for the lease" : ""),
               fmt::format("check its spelling, or run `keelson create namespace {}`", name)});
    }
    return {};
  }

  // Gives the components that are worth checking further.
  Result<std::vector<Component>> check_definitions() {
    const Discovery discovery = KEELSON_TRY(Discovery::fetch(client_));
    const auto served_kinds = [&](const std::vector<Json>& definitions) {
      std::vector<Resource> kinds;
      for (const Json& definition : definitions) {
        const Resource kind = kind_defined_by(definition);
        if (discovery.find_kind(kind.api_version(), kind.kind)) kinds.push_back(kind);
      }
      return kinds;
    };
    std::vector<Component> chosen;
    std::vector<Component> absent;
    for (const Component& component : all_components()) {
      const bool asked = std::ranges::count(brief_.components, component.name) > 0;
      if (!asked && (!brief_.components.empty() || component.definitions.empty())) continue;
      const auto kinds = served_kinds(KEELSON_TRY(parse_manifest(component.definitions)));
      (asked || !kinds.empty() ? chosen : absent).push_back(component);
      served_.insert(served_.end(), kinds.begin(), kinds.end());
    }
    // As for `keelson run`, one set of controllers is enough.
    if (chosen.empty()) std::swap(chosen, absent);
    for (const Component& component : absent) {
      report_({Verdict::skipped, "definitions", fmt::format("{}: not installed", component.name)});
    }
    for (const Component& component : chosen) {
      if (!component.definitions.empty()) KEELSON_TRY(compare_definitions(component));
    }
    return chosen;
  }

  Result<> compare_definitions(const Component& component) const {
    const Resource& resource =
        *find_builtin_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    const std::vector<Json> definitions = KEELSON_TRY(parse_manifest(component.definitions));
    std::vector<ComparedKind> kinds;
    Result<> readable;
    for (const Json& ours : definitions) {
      const Resource kind = kind_defined_by(ours);
      const Result<Json> live = read(resource, {"", kind.name()});
      if (live) {
        kinds.push_back({kind.name(), compare_definition(ours, *live)});
        continue;
      }
      readable = fail(live.error());
      if (live.error().code != Code::forbidden) return readable;
      // Discovery is open to all, and tells this much.
      if (std::ranges::count(served_, kind) == 0) kinds.push_back({kind.name(), {Fit::missing}});
    }
    if (!kinds.empty()) std::ranges::for_each(judge_definitions(component.name, kinds), report_);
    return unless_forbidden("definitions", readable);
  }

  Result<> check_permissions(const Component& component) const {
    const bool own = brief_.user.empty();
    const Resource reviews{"authorization.k8s.io", "v1",
                           own ? "SelfSubjectAccessReview" : "SubjectAccessReview",
                           own ? "selfsubjectaccessreviews" : "subjectaccessreviews", false};
    const std::vector<Need> needs = KEELSON_TRY(
        needs_of(component, brief_.part.namespaces, brief_.part.lease, brief_.edge_namespace));
    std::vector<Write> questions;
    questions.reserve(needs.size());
    for (const Need& need : needs) {
      questions.push_back(Write::create(reviews, "", access_review(need, brief_.user)));
    }
    const std::vector<Result<Object>> answers = client_.send_all(questions, {.concurrency = 16});
    std::vector<Need> denied;
    for (std::size_t index = 0; index < needs.size(); ++index) {
      if (!own && failed_with(answers[index], Code::forbidden)) {
        report_({Verdict::failed, "permissions", answers[index].error().message,
                 "--as needs the right to create subjectaccessreviews; or run the doctor with that "
                 "account's own credentials"});
        return {};
      }
      const Json review = KEELSON_TRY(KEELSON_TRY(answers[index]).json());
      if (!review["status"]["allowed"].bool_or()) denied.push_back(needs[index]);
    }
    report_(judge_permissions(component, own ? caller_ : brief_.user, own, std::move(denied)));
    return {};
  }

  Result<std::vector<SeenLease>> find_leases(const Resource& resource) const {
    std::vector<SeenLease> found;
    if (!brief_.lease_is_known) {
      const auto each = [&](const Object& lease) -> Result<> {
        if (is_controllers_lease(lease.name())) {
          found.push_back({KEELSON_TRY(lease.json())});
        }
        return {};
      };
      const auto listed = client_.list_each(
          resource, "", {.field_selector = "metadata.namespace!=kube-node-lease"}, each);
      if (listed) return found;
      if (listed.error().code != Code::forbidden) return fail(listed.error());
    }
    Json lease = KEELSON_TRY(read(resource, brief_.part.lease));
    if (!lease.is_null()) found.push_back({std::move(lease)});
    return found;
  }

  Result<> check_leaders() const {
    const Resource& resource = *find_builtin_resource("coordination.k8s.io/v1", "Lease");
    std::vector<SeenLease> leases = KEELSON_TRY(find_leases(resource));
    if (leases.empty()) {
      report_({Verdict::warning, "leader",
               brief_.lease_is_known ? "there is no lease " + brief_.part.lease.text()
                                     : "no controller has taken a lease",
               "start `keelson run`; if it runs with a --lease, give the same here"});
    }
    const Time now = server_time();
    const Instant later = Clock::system().after(renewal_wait);
    for (SeenLease& seen : leases) {
      if (!is_overdue(seen.lease, now)) continue;
      // Its holder's clock may only be behind.
      Clock::system().sleep_until(later, stop_);
      const Json& metadata = seen.lease.get("metadata");
      const Json again = KEELSON_TRY(read(resource, {std::string(metadata["namespace"].string_or()),
                                                     std::string(metadata["name"].string_or())}));
      seen.renewed = !again.is_null() && again["spec"] != seen.lease.get("spec");
      if (seen.renewed) seen.lease = again;
    }
    std::ranges::for_each(judge_leases(leases, now), report_);
    return {};
  }

  Result<> check_objects() const {
    const Time now = server_time();
    std::vector<std::string> namespaces = brief_.part.namespaces;
    if (namespaces.empty()) namespaces.emplace_back();
    std::vector<std::string> unattended;
    std::size_t count = 0;
    for (const Resource& kind : served_) {
      // They are many, and their status is allowed to lag.
      if (kind.kind == "WorkerNode") continue;
      const auto each = [&](const Object& object) -> Result<> {
        ++count;
        if (is_unattended(KEELSON_TRY(object.json()), now)) {
          unattended.push_back(kind.kind + ' ' + object.key().text());
        }
        return {};
      };
      for (const std::string& ns : namespaces) KEELSON_TRY(client_.list_each(kind, ns, {}, each));
    }
    if (unattended.empty()) {
      report_({Verdict::ok, "objects", fmt::format("{} found, and none is unanswered", count)});
    } else {
      report_({Verdict::warning, "objects", "no controller has answered " + some_of(unattended, 8),
               "start `keelson run`; if it is split, see that a part covers their namespace and "
               "labels"});
    }
    return {};
  }

  const Brief& brief_;
  Client client_;
  const Report& report_;
  std::stop_token stop_;
  std::string caller_ = "the caller";
  Duration skew_{};
  std::vector<Resource> served_;  // Of the components' kinds.
};

}  // namespace

void examine(const Brief& brief, const Report& report, const std::stop_token& stop) {
  const Result<Client> client = Config::load(brief.config).and_then([&](Config config) {
    config.timeout = std::chrono::ceil<std::chrono::milliseconds>(brief.timeout);
    config.max_retries = 1;
    return Client::create(std::move(config));
  });
  if (!client) {
    return report({Verdict::failed, "kubeconfig", client.error().text(),
                   "name a working file with --kubeconfig or KUBECONFIG; `keelson sandbox up` "
                   "starts a cluster to try"});
  }
  const Config& config = client->config();
  const std::string server = net::Url::parse(config.server).value_or(net::Url()).origin();
  report({Verdict::ok, "kubeconfig",
          config.context.empty() ? server : fmt::format("context {}, {}", config.context, server)});
  check_expiry(config, report);
  const Result<> done = Examination(brief, client->with_json().with_stop(stop), report, stop).run();
  if (!done && !stop.stop_requested()) report(judge_refusal(done.error()));
}

}  // namespace keelson::cli::doctor
