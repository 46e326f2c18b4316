#include <map>

#include "agent/store.h"

namespace keelson::edge::agent {
namespace {

class MemoryStore final : public Store {
 public:
  Result<> scan(const std::string& prefix, const Visit& visit) override {
    for (auto at = records_.lower_bound(prefix);
         at != records_.end() && at->first.starts_with(prefix); ++at) {
      KEELSON_TRY(visit(at->first, at->second));
    }
    return {};
  }

  Result<std::string> get(const std::string& key) override {
    const auto found = records_.find(key);
    if (found == records_.end()) return fail(Code::malformed, "the record " + key + " is missing");
    return found->second;
  }

  Result<> commit(std::span<const StoreWrite> writes, Durability /*durability*/) override {
    for (const StoreWrite& write : writes) {
      if (write.value) {
        records_.insert_or_assign(write.key, *write.value);
      } else {
        records_.erase(write.key);
      }
    }
    return {};
  }

 private:
  std::map<std::string, std::string> records_;
};

}  // namespace

std::shared_ptr<Store> memory_store() { return std::make_shared<MemoryStore>(); }

}  // namespace keelson::edge::agent
