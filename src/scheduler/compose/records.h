#pragma once

#include <map>
#include <string>
#include <vector>

#include "compose/engine.h"

namespace keelson::scheduler::compose {

/// A Config, a Service or a workload, kept in the labels of an empty volume. Labels can't change,
/// so each write makes the volume with the next serial number, which only one writer can. A record
/// holds only as long as its project's network, so `docker compose down` ends it.
struct Record {
  Json manifest;
  Json heritage;  ///< Of a workload that Compose made. See inheritance.h.
  std::int64_t serial = 0;
  std::string volume;
};

struct Records {
  std::map<std::pair<Kind, Key>, Record> current;
  std::vector<std::string> stale_volumes;

  /// `network_id` is that of the volume's project, if it has a network.
  [[nodiscard]] Result<> add(const Json& volume, const std::string& network_id);
  [[nodiscard]] const Record* find(Kind kind, const Key& key) const;
};

/// The request's body.
[[nodiscard]] Json record_volume(Kind kind, const Record& record, const std::string& network_id);

/// `record.serial` is one more than what was read. `Code::conflict` if another writer came first.
[[nodiscard]] Result<> store_record(Engine& engine, Kind kind, Record record,
                                    const std::string& network_id, const Call& call);

[[nodiscard]] Result<> remove_volumes(Engine& engine, const std::vector<std::string>& names,
                                      const Call& call);

}  // namespace keelson::scheduler::compose
