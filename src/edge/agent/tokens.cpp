#include "agent/tokens.h"

#include <algorithm>
#include <utility>

#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "agent/kinds.h"

namespace keelson::edge::agent {
namespace {

constexpr const char* token_prefix = "token/";

std::string token_key(const ObjectId& account, const Json& spec) {
  const Json& pod = spec["boundObjectRef"];
  const Json audiences = spec["audiences"].items();
  const Json purpose = Json::array({account.name, audiences, spec["expirationSeconds"]});
  return token_prefix + account.ns + '/' + std::string(pod["name"].string_or()) + '/' +
         std::string(pod["uid"].string_or()) + '/' + short_hash(purpose.dump(), 13);
}

}  // namespace

Result<> Tokens::load() {
  return store_.scan(token_prefix, [&](std::string_view key, std::string_view) -> Result<> {
    keys_.emplace(key);
    return {};
  });
}

bool Tokens::pod_is_held(std::string_view key) const {
  const auto parts = split(key, '/');
  if (parts.size() != 5) return false;
  const Entry* pod = holdings_.visible({pods, std::string(parts[1]), std::string(parts[2])});
  return pod != nullptr && pod->uid == parts[3];
}

Result<> Tokens::request(const Exchange& exchange) {
  const Json body = KEELSON_TRY(exchange.body());
  const std::string key = token_key(exchange.route.id, body["spec"]);
  // The call isn't cut short for a kubelet that has had the kept token: on a slow link its answer
  // is still the one to keep.
  const auto waiting = std::make_shared<std::shared_ptr<net::Reply>>(exchange.reply);
  if (keys_.contains(key)) impatient_.push_back({key, waiting, clock_.after(patience)});
  upstream_.call(as_forwarded(exchange.request), [this, key, waiting](Response response) {
    if (succeeded(response)) {
      if (const Result<> kept = keep(key, response.body); !kept) {
        log::warn("a token could not be kept for outages", {{"error", kept.error().text()}});
      }
    } else if (worth_retrying(response)) {
      serve_kept(key, *waiting);
    }
    if (*waiting) relay(*std::exchange(*waiting, nullptr), std::move(response));
  });
  return {};
}

void Tokens::serve_kept(const std::string& key, std::shared_ptr<net::Reply>& waiting) {
  if (!waiting || !keys_.contains(key) || !pod_is_held(key)) return;
  if (auto kept = store_.get(key)) {
    std::exchange(waiting, nullptr)->send(201, json_type, *std::move(kept));
  }
}

void Tokens::tick() {
  std::erase_if(impatient_, [&](const Impatient& asker) {
    const bool due = clock_.now() >= asker.until;
    if (due) serve_kept(asker.key, *asker.waiting);
    return due || !*asker.waiting;
  });
}

Result<> Tokens::keep(const std::string& key, const std::string& answer) {
  if (!pod_is_held(key)) return {};
  const std::string_view pod = std::string_view(key).substr(0, key.rfind('/') + 1);
  const auto others = std::ranges::count_if(
      keys_, [&](const std::string& other) { return other != key && other.starts_with(pod); });
  if (std::cmp_greater_equal(others, max_for_a_pod)) {
    return fail(Code::limit_exceeded, "a pod may have 64 tokens kept");
  }
  const StoreWrite write{key, answer};
  KEELSON_TRY(store_.commit({&write, 1}, Durability::at_once));
  keys_.insert(key);
  return {};
}

Result<> Tokens::sweep() {
  std::vector<StoreWrite> removals;
  for (const std::string& key : keys_) {
    if (!pod_is_held(key)) removals.push_back({.key = key});
  }
  if (removals.empty()) return {};
  KEELSON_TRY(store_.commit(removals, Durability::eventually));
  for (const StoreWrite& removal : removals) keys_.erase(removal.key);
  return {};
}

}  // namespace keelson::edge::agent
