#include "write_report.h"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include <keelson/core/log.h>

#include "scopes.h"

namespace keelson::rollout::telemetry {
namespace {

struct Call {
  Call(std::string_view of_verb, std::string_view noun, std::string_view of_resource,
       bool with_subresources = true)
      : verb(of_verb),
        resource(of_resource),
        subresources(with_subresources),
        latency(fmt::format("carbon_kube_api_client_{}_{}_latency", verb, noun)),
        counter(fmt::format("carbon_kube_api_client_{}_{}_counter", verb, noun)),
        subject(fmt::format("requests to {} {}s", verb, noun)) {}

  std::string_view verb;
  std::string_view resource;
  bool subresources;
  std::string latency;
  std::string counter;
  std::string subject;
};

const auto& carbon_calls() {
  // A replica is stored as its worker, and has no status of its own.
  static const std::array calls{
      Call("create", "pod", "pods"),
      Call("update", "pod", "pods"),
      Call("delete", "pod", "pods"),
      Call("create", "worker", "workernodes"),
      Call("update", "worker", "workernodes"),
      Call("delete", "worker", "workernodes"),
      Call("list", "worker", "workernodes"),
      Call("create", "replica", "workernodes", false),
      Call("update", "replica", "workernodes", false),
      Call("delete", "replica", "workernodes", false),
      Call("list", "replica", "workernodes", false),
      Call("update", "rollingset", "rollingsets"),
      Call("update", "group", "shardgroups"),
  };
  return calls;
}

constexpr Family all_writes{.counter = "keelson_rollout_writes_total",
                            .subject = "attempts to write, of any kind"};

bool succeeded(const RequestInfo& request) { return request.status / 100 == 2; }

std::string_view outcome_of(const RequestInfo& request) {
  if (succeeded(request)) return "done";
  if (request.status == 0) return "unanswered";
  if (request.status == 404) return "not found";
  if (request.status == 409) return "conflict";
  if (request.status == 429) return "throttled";
  return request.status < 500 ? "refused" : "failed";
}

std::string request_scope(const RequestInfo& request, const Feeds& feeds) {
  if (request.resource == "pods" || request.resource == "workernodes") {
    return member_scope(feeds, request.ns, request.name);
  }
  const Key key{std::string(request.ns), std::string(request.name)};
  if (request.resource == "rollingsets") return set_scope(feeds, feeds.sets.get(key).get());
  return short_group_scope(feeds.groups.get(key).get());
}

void count_carbon_calls(const RequestInfo& request, const Feeds& feeds, SeriesTable& table,
                        Instant now) {
  const std::string_view verb = request.verb == "patch" ? "update" : request.verb;
  std::string scope;
  for (const Call& call : carbon_calls()) {
    if (call.verb != verb || call.resource != request.resource) continue;
    if (!call.subresources && !request.subresource.empty()) continue;
    if (scope.empty()) scope = request_scope(request, feeds);
    table.observe({call.latency, call.counter, call.subject}, scope,
                  succeeded(request) ? R"(success="true")" : R"(success="false")",
                  milliseconds_of(request.duration), now);
  }
}

}  // namespace

void report_request(const RequestInfo& request, const Feeds& feeds, SeriesTable& table,
                    Instant now) {
  if (!request.dry_run) count_carbon_calls(request, feeds, table, now);
  // The lease is the manager's, and renewing it would fill the log of an idle controller.
  if (!request.write || request.resource == "leases") return;

  std::string resource(request.resource);
  if (!request.subresource.empty()) resource.append("/").append(request.subresource);
  std::string labels;
  append_label(labels, "resource", resource);
  append_label(labels, "verb", request.verb);
  append_label(labels, "code", std::to_string(request.status));
  table.observe(all_writes, {}, labels, 0, now);

  if (!log::enabled(log::Level::info)) return;
  log::info(request.dry_run ? "dry run" : "write",
            {{"verb", request.verb},
             {"resource", std::move(resource)},
             {"namespace", request.ns},
             {"name", request.name},
             {"outcome", outcome_of(request)},
             {"status", request.status},
             {"ms", std::round(milliseconds_of(request.duration) * 10) / 10},
             {"request_id", request.request_id}});
}

}  // namespace keelson::rollout::telemetry
