#include "bcs_server.h"

#include <keelson/core/text.h>

#include "support/must.h"

namespace keelson::test {
namespace {

constexpr std::string_view storage_prefix = "/bcsstorage/v1/";

Json bcs_success(Json data = {}) {
  return Json::object(
      {{"result", true}, {"code", 0}, {"message", "Success"}, {"data", std::move(data)}});
}

Json bcs_failure(std::string_view message) {
  return Json::object({{"result", false}, {"code", 1405087}, {"message", message}, {"data", {}}});
}

Json stored_row(const std::string& path, const Json& data) {
  const auto parts = split(path, '/');
  Json row = Json::object({{"resourceName", net::percent_decode(parts.back())}, {"data", data}});
  if (parts.size() == 9) row["namespace"] = parts[6];
  return row;
}

}  // namespace

BcsServer::BcsServer(net::HttpServerOptions options) {
  server_ = must(net::HttpServer::start(std::move(options), [this](const auto& request) {
    const Json reply = answer(request);
    if (reply.is_null()) return net::ServerResponse{.status = 404, .body = "404: Page Not Found"};
    return net::ServerResponse{.content_type = "application/json", .body = reply.pretty()};
  }));
}

Json BcsServer::answer(const net::ServerRequest& request) {
  const std::lock_guard lock(mutex_);
  if (!request.path.starts_with(storage_prefix)) {
    return replies_[request.path + (request.query.empty() ? "" : "?") + request.query];
  }
  const std::string path = request.path.substr(storage_prefix.size());
  const Json body = Json::parse(request.body).value_or(Json());
  if (request.method == "PUT" &&
      (!body.contains("data") ||
       find_header(request.headers, "content-type") != "application/json")) {
    return bcs_failure("json decode failed");
  }
  if (path == "events" && request.method == "PUT") {
    events_.push_back(body);
    return bcs_success();
  }

  const auto parts = split(path, '/');
  if (parts.size() < 6 || (parts[0] != "k8s" && parts[0] != "mesos")) return {};
  const bool one_row = parts[1] == "watch" ? parts.size() == 8
                       : parts[2] == "namespace_resources"
                           ? parts.size() == 9
                           : parts[2] == "cluster_resources" && parts.size() == 7;
  if (!one_row) return parts[1] == "dynamic" ? answer_for_many(request, parts) : Json();

  if (request.method != "PUT" && !rows_.contains(path)) {
    return bcs_failure("resource does not exist.");
  }
  if (request.method == "GET") return bcs_success(stored_row(path, rows_[path]));
  if (path.find("/KeelsonSync/") == std::string::npos) {
    if (fail_every_ > 0 && ++attempts_ % fail_every_ == 0)
      return bcs_failure("put resource failed.");
    ++writes_;
  }
  if (request.method == "PUT") {
    rows_[path] = body["data"];
  } else {
    rows_.erase(path);
  }
  return bcs_success();
}

Json BcsServer::answer_for_many(const net::ServerRequest& request,
                                const std::vector<std::string_view>& parts) {
  const auto in_scope = [&](const auto& entry) {
    const auto row = split(entry.first, '/');
    return row[0] == parts[0] && row[1] == "dynamic" && row[4] == parts[4] &&
           row[row.size() - 2] == parts.back() &&
           (parts[2] == "all_resources" || row[2] == parts[2]) &&
           (parts.size() != 8 || row[6] == parts[6]);
  };
  if (request.method == "DELETE") {
    std::erase_if(rows_, in_scope);
    return bcs_success();
  }
  if (request.method != "GET") return {};
  std::int64_t skip = parse_int(request.parameter("offset")).value_or(0);
  const auto limit = static_cast<std::size_t>(parse_int(request.parameter("limit")).value_or(3000));
  const std::string fields = request.parameter("field");
  Json page = Json::array();
  for (const auto& entry : rows_) {
    if (!in_scope(entry) || skip-- > 0 || page.size() == limit) continue;
    std::erase_if(page.push_back(stored_row(entry.first, entry.second)).edit_members(),
                  [&](const auto& member) {
                    return !fields.empty() && fields.find(member.first) == std::string::npos;
                  });
  }
  return bcs_success(std::move(page));
}

std::map<std::string, Json> BcsServer::rows() {
  const std::lock_guard lock(mutex_);
  auto all = rows_;
  std::erase_if(all,
                [](auto& row) { return row.first.find("/KeelsonSync/") != std::string::npos; });
  return all;
}

void BcsServer::set_row(const std::string& path, Json data) {
  const std::lock_guard lock(mutex_);
  rows_[path] = std::move(data);
}

std::vector<Json> BcsServer::events() {
  const std::lock_guard lock(mutex_);
  return events_;
}

int BcsServer::writes() {
  const std::lock_guard lock(mutex_);
  return writes_;
}

void BcsServer::fail_every(int nth) {
  const std::lock_guard lock(mutex_);
  fail_every_ = nth;
}

void BcsServer::set_reply(const std::string& target, Json reply) {
  const std::lock_guard lock(mutex_);
  replies_[target] = std::move(reply);
}

}  // namespace keelson::test
