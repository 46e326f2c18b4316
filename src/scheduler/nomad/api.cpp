#include "api.h"

#include <algorithm>

#include <keelson/core/text.h>

namespace keelson::scheduler::nomad {
namespace {

/// An agent allows 100 connections from one address, and watches need theirs.
constexpr std::size_t max_in_flight = 8;

std::string on_one_line(std::string_view body) {
  std::string line;
  for (const std::string_view part : split(truncate(body, 1000), '\n')) {
    if (!trim(part).empty()) line.append(line.empty() ? "" : " ").append(trim(part));
  }
  return printable(line);
}

Result<Json> json_of(const net::Response& response) {
  if (trim(response.body).empty()) return Json();
  auto json = Json::parse(response.body);
  if (json) return json;
  return fail(Code::malformed, "the answer is not JSON; is that the address of a Nomad agent?");
}

}  // namespace

Error error_of(int status, std::string_view body) {
  const auto says = [&](std::string_view words) {
    return body.find(words) != std::string_view::npos;
  };
  Error error{.code = Code::unavailable, .message = on_one_line(body), .status = status};
  if (status == 401 || status == 403) {
    error.code = status == 401 || says("token not found") ? Code::unauthorized : Code::forbidden;
    error.message += "; check the token (NOMAD_TOKEN) and its policies";
  } else if (status == 404 || says("nonexistent namespace")) {
    error.code = Code::not_found;
  } else if (status == 409) {
    // The body is the variable that was in the way, with its values.
    error = {Code::conflict, "it has changed since it was read; read it again and retry", "",
             status};
  } else if (says("Enforcing job modify index") || says("non-terminal") || says("has variables")) {
    error.code = Code::conflict;
  } else if (status == 429) {
    error.code = Code::too_many_requests;
  } else if (status < 500 || says("error occurred") || says("errors occurred") || says("invalid")) {
    error.code = Code::invalid;
  }
  if (error.message.empty()) error.message = "HTTP status " + std::to_string(status);
  return error;
}

net::Request Api::prepare(const Request& request, const Call& call) const {
  net::Request out{.method = request.method,
                   .url = endpoint_.server + "/v1/" + request.path,
                   .headers = endpoint_.headers,
                   .deadline = call.deadline,
                   .max_body = Json::max_bytes};
  auto query = request.query;
  if (!request.ns.empty()) query.emplace_back("namespace", request.ns);
  if (!endpoint_.region.empty()) query.emplace_back("region", endpoint_.region);
  char separator = '?';
  for (const auto& [name, value] : query) {
    out.url.append(1, std::exchange(separator, '&'))
        .append(name + "=" + net::percent_encode(value));
  }
  if (!request.body.is_null()) {
    out.body = request.body.dump();
    out.headers.push_back({"Content-Type", "application/json"});
  }
  return out;
}

Result<net::Response> Api::checked(Result<net::Response> response) const {
  if (failed_with(response, Code::unavailable)) {
    response.error().message =
        "can't reach Nomad at " + endpoint_.server + ": " + response.error().message;
  }
  if (!response || response->status / 100 == 2) return response;
  return fail(error_of(response->status, response->body));
}

Result<Json> Api::send(const Request& request, const Call& call) const {
  return json_of(KEELSON_TRY(checked(http_.send(prepare(request, call), call.stop))));
}

Result<std::vector<Result<net::Response>>> Api::exchange(const std::vector<Request>& requests,
                                                         const Call& call) const {
  std::vector<Result<net::Response>> responses(requests.size());
  net::RequestGroup group(http_);
  for (std::size_t started = 0; started < requests.size() || group.pending() > 0;) {
    for (; started < requests.size() && group.pending() < max_in_flight; ++started) {
      group.start(started, prepare(requests[started], call));
    }
    auto done = group.next(call.stop);
    if (!done) return fail(Code::cancelled, "stopped");
    auto& response = responses[done->tag] = checked(std::move(done->response));
    if (!response && response.error().code != Code::not_found) return fail(response.error());
  }
  return responses;
}

Result<std::vector<Json>> Api::send_all(const std::vector<Request>& requests,
                                        const Call& call) const {
  std::vector<Json> answers;
  for (const auto& response : KEELSON_TRY(exchange(requests, call))) {
    answers.push_back(response ? KEELSON_TRY(json_of(*response)) : Json());
  }
  return answers;
}

Result<net::ResponseStream> Api::open(const Request& request, const Call& call) const {
  net::Request out = prepare(request, call);
  out.lane = net::Lane::watch;
  net::ResponseStream stream = KEELSON_TRY(http_.open(std::move(out), call.stop));
  if (stream.status() / 100 == 2) return stream;
  return fail(error_of(stream.status(), stream.read_all(1 << 16, call.stop).value_or("")));
}

Result<std::string> Api::position(const std::vector<std::string>& lists, const std::string& ns,
                                  const Call& call) const {
  std::vector<Request> requests;
  requests.reserve(lists.size());
  for (const std::string& list : lists) requests.push_back({list, ns, {{"per_page", "1"}}});
  std::string indexes;
  for (const auto& response : KEELSON_TRY(exchange(requests, call))) {
    if (!response) return fail(response.error());
    // An index of 0 would not block.
    const auto index = parse_int(net::find_header(response->headers, "x-nomad-index"));
    indexes += std::to_string(std::max<std::int64_t>(index.value_or(1), 1)) + ",";
  }
  return indexes;
}

Result<> Api::await_change(const std::vector<std::string>& lists, const std::string& ns,
                           const std::string& position, const Call& call) const {
  const auto indexes = split(position, ',');
  const Call bounded{call.stop, std::min(call.deadline, std::chrono::steady_clock::now() +
                                                            std::chrono::seconds(90))};
  net::RequestGroup group(http_);
  for (std::size_t i = 0; i < std::min(lists.size(), indexes.size()); ++i) {
    net::Request request = prepare(
        {lists[i], ns, {{"per_page", "1"}, {"wait", "1m"}, {"index", std::string(indexes[i])}}},
        bounded);
    request.lane = net::Lane::watch;
    group.start(i, std::move(request));
  }
  auto first = group.next(call.stop);
  if (!first) return fail(Code::cancelled, "stopped");
  KEELSON_TRY(checked(std::move(first->response)));
  return {};
}

Result<std::vector<Json>> Details::fetch(const Api& api, const std::string& scope,
                                         const std::vector<Wanted>& wanted, const Call& call) {
  const auto key_for = [](const Wanted& one) {
    return one.request.ns + " " + one.request.path + " " + std::to_string(one.version);
  };
  Known known;
  {
    const std::lock_guard lock(mutex_);
    known = std::move(scopes_.extract(scopes_.try_emplace(scope).first).mapped());
  }
  std::vector<Request> requests;
  std::vector<Json*> places;
  Known needed;
  for (const Wanted& one : wanted) {
    const auto [entry, added] = needed.try_emplace(key_for(one));
    if (!added) continue;
    entry->second = std::move(known[entry->first]);
    if (!entry->second.is_null()) continue;
    requests.push_back(one.request);
    places.push_back(&entry->second);
  }
  std::vector<Json> answers = KEELSON_TRY(api.send_all(requests, call));
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = std::move(answers[i]);
  answers.clear();
  for (const Wanted& one : wanted) answers.push_back(needed[key_for(one)]);
  const std::lock_guard lock(mutex_);
  if (!needed.empty()) scopes_[scope] = std::move(needed);
  return answers;
}

}  // namespace keelson::scheduler::nomad
