#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "agent.h"
#include "read_job.h"

namespace keelson::scheduler::nomad {
namespace {

constexpr std::size_t max_job_file_bytes = std::size_t{1} << 20;

/// A manifest may hold a job file as text, but then not at the start of a line.
bool looks_like_hcl(std::string_view text) {
  return std::ranges::any_of(split(text, '\n'),
                             [](std::string_view line) {
                               return (line.starts_with("job ") || line.starts_with("job\t") ||
                                       line.starts_with("job\"")) &&
                                      line.find('{') != std::string_view::npos;
                             }) ||
         (trim(text).starts_with("job \"") && text.find('{') != std::string_view::npos);
}

Json wrap_job(Json job) {
  if (job.get("ID").is_null()) job["ID"] = job.get("Name");
  Json manifest =
      Json::object({{"apiVersion", native_api_version}, {"kind", info(read_job(job).kind).name}});
  manifest["metadata"]["name"] = job.get("ID");
  if (!job.get("Namespace").string_or().empty())
    manifest["metadata"]["namespace"] = job.get("Namespace");
  manifest["job"] = std::move(job);
  return manifest;
}

}  // namespace

Manifests parse_file(Agent& agent, std::string_view bytes, const Call& call) {
  const std::string text = KEELSON_TRY(decode_text(bytes));
  if (looks_like_hcl(text)) {
    if (text.size() > max_job_file_bytes)
      return fail(Code::limit_exceeded, "a job file may take 1 MiB");
    const Json body = Json::object({{"JobHCL", text}, {"Canonicalize", false}});
    return std::vector{wrap_job(KEELSON_TRY(
        agent.api.send({"jobs/parse", agent.api.endpoint().ns, {}, "POST", body}, call)))};
  }
  if (const auto json = Json::parse(text); json && !json->contains("kind")) {
    const Json& job = json->contains("Job") ? json->get("Job") : *json;
    if (job.contains("TaskGroups")) return std::vector{wrap_job(job)};
  }
  return parse_manifest(text);
}

Result<Written> write_job_file(Agent& agent, const Submission& submission, const Call& call) {
  const Key key = key_of(submission.manifest);
  Json job = submission.manifest["job"];
  if (!job.is_object() || !(info(submission.kind).workload || submission.kind == Kind::pod)) {
    return fail(Code::invalid, "the manifest holds no Nomad job");
  }
  job["ID"] = key.name;
  job["Namespace"] = key.ns;
  if (!KEELSON_TRY(check_namespace(agent, submission, call))) {
    return Written{submission.manifest, Outcome::created, job};
  }
  Json live;
  if (submission.current.is_null()) {
    KEELSON_TRY(check_name_is_free(agent, key, call));
  } else {
    live = KEELSON_TRY(read_one_job(agent, key, false, call)).job;
  }
  KEELSON_TRY(join_services(agent, job, call));
  const Outcome outcome = KEELSON_TRY(register_job(agent, job, live, submission.dry_run, call));
  if (submission.dry_run) return Written{submission.manifest, outcome, job};
  return Written{KEELSON_TRY(get_job_as(agent, submission.kind, key, call)), outcome};
}

}  // namespace keelson::scheduler::nomad
