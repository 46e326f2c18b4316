#include "hub/examiner.h"

#include <keelson/core/log.h>

namespace keelson::edge::hub {

Examiner::Examiner(const Client& client, const Watches& watches, Courier& courier, Clock& clock)
    : client_(client.with_json()),
      watches_(watches),
      courier_(courier),
      queue_(
          {.backoff = {.initial = std::chrono::milliseconds(50), .limit = std::chrono::seconds(5)},
           .clock = &clock}) {
  constexpr int worker_count = 8;
  for (int started = 0; started < worker_count; ++started) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      while (const auto key = queue_.take(stop)) {
        if (const Result<> confirmed = confirm(key->name, stop)) {
          queue_.forget(*key);
        } else if (queue_.retry(*key) > std::chrono::seconds(2)) {
          log::warn("a node waits for its difference",
                    {{"node", key->name}, {"reason", confirmed.error().text()}});
        }
        queue_.done(*key);
      }
    });
  }
}

Result<> Examiner::confirm(const std::string& node, const std::stop_token& stop) const {
  if (auto trouble = watches_.trouble()) return fail(std::move(*trouble));
  for (const Key& key : courier_.disputed_pods(node)) {
    Digest truth;
    if (watches_.scope().covers(key.ns)) {
      const Result<Object> pod = client_.get(resource_of(Kind::pod), key, {}, stop);
      if (pod) {
        const Catalog::Entry entry = Catalog::describe(Kind::pod, *pod, {});
        if (entry.node == node) truth = entry.digest;
      } else if (pod.error().code != Code::not_found && pod.error().code != Code::invalid) {
        return fail(pod.error());
      }
    }
    courier_.settle(node, key, truth);
  }
  if (courier_.resume(node)) return {};
  return fail(Code::unavailable, "this hub's watch of pods is behind the API server");
}

}  // namespace keelson::edge::hub
