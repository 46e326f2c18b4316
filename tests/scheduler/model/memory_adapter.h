#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <keelson/scheduler/adapter.h>
#include <keelson/scheduler/manifest.h>

// A backend as a user would write one, on the public headers alone.
namespace memory {

using keelson::Json;
using keelson::Result;
namespace scheduler = keelson::scheduler;

struct Store {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::map<std::pair<scheduler::Kind, keelson::Key>, Json> objects;
  int revision = 0;
  std::atomic<int> lists = 0;
  std::optional<keelson::Error> outage;

  template <class Edit>
  void change(const Edit& edit) {
    const std::lock_guard lock(mutex);
    edit();
    ++revision;
    changed.notify_all();
  }
};

class Adapter final : public scheduler::Adapter {
 public:
  explicit Adapter(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  [[nodiscard]] scheduler::Connection connection() const override { return {"memory"}; }
  Result<std::string> version(const scheduler::Call& /*call*/) override { return "1.0.0"; }

  Result<scheduler::Page<>> list(const scheduler::Query& query,
                                 const scheduler::Call& /*call*/) override {
    const std::lock_guard lock(store_->mutex);
    ++store_->lists;
    if (store_->outage) return keelson::fail(*store_->outage);
    scheduler::Page<> page{.resource_version = std::to_string(store_->revision)};
    for (const auto& [id, manifest] : store_->objects) {
      if (id.first == query.kind && (query.ns.empty() || id.second.ns == query.ns))
        page.items.push_back(manifest);
    }
    return page;
  }

  Result<scheduler::Written> write(const scheduler::Submission& submission,
                                   const scheduler::Call& /*call*/) override {
    Json manifest = submission.manifest;
    if (manifest.get("spec")["paused"].bool_or())
      return scheduler::unsupported("memory", submission.kind, "spec.paused");
    const bool fresh = submission.current.is_null();
    if (!submission.dry_run) {
      store_->change([&] {
        manifest["metadata"]["uid"] =
            fresh ? Json(std::to_string(store_->revision)) : submission.current["metadata"]["uid"];
        store_->objects[{submission.kind, scheduler::key_of(manifest)}] = manifest;
      });
    }
    return scheduler::Written{manifest,
                              fresh ? scheduler::Outcome::created : scheduler::Outcome::configured};
  }

  Result<> remove(const scheduler::Removal& removal, const scheduler::Call& /*call*/) override {
    if (!removal.dry_run)
      store_->change([&] { store_->objects.erase({removal.kind, removal.key}); });
    return {};
  }

  Result<> watch(const scheduler::Query& /*query*/, const std::string& position,
                 const scheduler::EachChange& /*each*/, const scheduler::Call& call) override {
    std::unique_lock lock(store_->mutex);
    store_->changed.wait_until(lock, call.stop, call.deadline,
                               [&] { return std::to_string(store_->revision) != position; });
    return {};
  }

 private:
  std::shared_ptr<Store> store_;
};

inline Result<> register_as(std::string name, const std::shared_ptr<Store>& store) {
  return scheduler::register_adapter(
      std::move(name),
      [store](const scheduler::Settings&) -> Result<std::unique_ptr<scheduler::Adapter>> {
        return std::make_unique<Adapter>(store);
      });
}

}  // namespace memory
