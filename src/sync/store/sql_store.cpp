#include "sql_store.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "batch_writer.h"
#include "catalog.h"
#include "database.h"
#include "object_json.h"
#include "retention.h"
#include "schema.h"

namespace keelson::sync::sql {
namespace {

Result<> check_stored_name(std::string_view what, const std::string& name) {
  constexpr std::size_t most = 512;
  if (!name.empty() && name.size() <= most && is_storable(name)) return {};
  return fail(Code::invalid,
              fmt::format("{} must be 1 to {} bytes of text, not {}", what, most, quote(name)));
}

// Every transaction of a writer starts with this. A new claim waits until it has ended.
Result<> check_claim(Connection& connection, const Claim& claim) {
  KEELSON_TRY(share_cluster(connection, claim.cluster));
  std::int64_t version = 0;
  std::optional<std::int64_t> epoch;
  std::string writer;
  KEELSON_TRY(
      connection.run("SELECT s.version, c.epoch, c.writer FROM keelson_store s "
                     "LEFT JOIN stored_clusters c ON c.name = $1",
                     {storable(claim.cluster)}, [&](const Row& row) {
                       version = row.number(0);
                       epoch = row.optional(1);
                       writer = row.text(2);
                     }));
  KEELSON_TRY(check_schema(version));
  if (epoch == claim.epoch) return {};
  return fail(Code::conflict,
              fmt::format("cluster {} {}", quote(claim.cluster),
                          epoch ? "is now written by " + quote(writer) : "has been removed"));
}

// Those of one kind, or of all if it is empty.
Result<std::vector<std::int64_t>> kind_ids(Connection& connection, const std::string& cluster,
                                           const std::string& kind) {
  std::vector<std::int64_t> ids;
  KEELSON_TRY(connection.run(
      "SELECT id FROM stored_kinds WHERE cluster = $1 AND (resource = $2 OR $2 = '') ORDER BY id",
      {storable(cluster), storable(kind)}, [&](const Row& row) { ids.push_back(row.number(0)); }));
  return ids;
}

Result<std::int64_t> opened_kind(Connection& connection, const Claim& claim,
                                 const std::string& kind) {
  KEELSON_TRY(check_claim(connection, claim));
  const auto ids = KEELSON_TRY(kind_ids(connection, claim.cluster, kind));
  if (ids.empty() || kind.empty()) {
    return fail(Code::invalid, fmt::format("the kind {} has not been opened", quote(kind)));
  }
  return ids.front();
}

class SqlStore final : public Store {
 public:
  SqlStore(std::unique_ptr<Database> database, Clock& clock)
      : database_(std::move(database)), clock_(clock) {}

  Result<Claim> claim(const std::string& cluster, const std::string& writer) override {
    KEELSON_TRY(check_stored_name("a cluster's ID", cluster));
    Claim claim{cluster};
    KEELSON_TRY(database_->write("claim a cluster in", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(lock_cluster(connection, cluster));
      KEELSON_TRY(read_head(connection));
      // One counter for all, so that a cluster that was removed never gets an old epoch again.
      claim.epoch =
          KEELSON_TRY(
              connection.number(
                  "UPDATE keelson_store SET last_epoch = last_epoch + 1 RETURNING last_epoch", {}))
              .value_or(0);
      return connection.run(
          "INSERT INTO stored_clusters (name, epoch, writer, reported) VALUES ($1, $2, $3, $4) "
          "ON CONFLICT (name) DO UPDATE "
          "SET epoch = $2, writer = $3, reported = $4, state = '', message = ''",
          {cluster, claim.epoch, storable(writer), now()});
    }));
    return claim;
  }

  Result<std::optional<Holder>> holder(const std::string& cluster) override {
    std::optional<Holder> holder;
    KEELSON_TRY(database_->read("read", [&](Connection& connection) {
      return connection.run(
          "SELECT epoch, writer, state, reported FROM stored_clusters WHERE name = $1",
          {storable(cluster)}, [&](const Row& row) {
            holder = {row.number(0), row.string(1), row.string(2), from_micros(row.number(3))};
          });
    }));
    return holder;
  }

  Result<std::string> open_kind(const Claim& claim, const Kind& kind) override {
    const std::string name = kind.resource.name();
    KEELSON_TRY(check_stored_name("a kind's name", name));
    std::string position;
    KEELSON_TRY(database_->write("write", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(check_claim(connection, claim));
      return connection.run(
          "INSERT INTO stored_kinds (cluster, resource, kind, discovery) VALUES ($1, $2, $3, $4) "
          "ON CONFLICT (cluster, resource) DO UPDATE SET kind = $3, discovery = $4 "
          "RETURNING position",
          {claim.cluster, name, storable(kind.resource.kind), discovery_text(kind)},
          [&](const Row& row) { position = row.text(0); });
    }));
    return position;
  }

  Result<> scan(const Claim& claim, const std::string& kind,
                const std::function<void(Stamp)>& visit) override {
    // The hashes must be of what the database holds now, or damage would go unnoticed.
    texts_.forget();
    // In short transactions, which let other kinds be written meanwhile.
    for (Key after;;) {
      std::vector<Stamp> stamps;
      KEELSON_TRY(database_->read("read", [&](Connection& connection) -> Result<> {
        const std::int64_t kind_id = KEELSON_TRY(opened_kind(connection, claim, kind));
        stamps = KEELSON_TRY(stamps_after(connection, kind_id, after));
        return {};
      }));
      if (stamps.empty()) return {};
      after = stamps.back().key;
      for (Stamp& stamp : stamps) visit(std::move(stamp));
    }
  }

  Result<std::size_t> apply(const Claim& claim, const Batch& batch) override {
    std::size_t effective = 0;
    KEELSON_TRY(database_->write("write", [&](Connection& connection) -> Result<> {
      const std::int64_t kind_id = KEELSON_TRY(opened_kind(connection, claim, batch.kind));
      effective = KEELSON_TRY(write_batch(connection, texts_, kind_id, batch, now()));
      return effective > 0 ? connection.check_room() : Result<>();
    }));
    return effective;
  }

  [[nodiscard]] Result<> check(const Change& change) const override { return check_change(change); }

  [[nodiscard]] std::size_t max_writers() const override {
    return database_->dialect() == Dialect::sqlite ? 1 : 8;
  }

  Result<std::vector<std::string>> report(const Claim& claim, const Report& report) override {
    std::vector<std::string> rechecks;
    KEELSON_TRY(database_->write("write", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(check_claim(connection, claim));
      // This row's lock also keeps two reports from locking the kinds in different orders.
      KEELSON_TRY(
          connection.run("UPDATE stored_clusters SET state = $2, message = $3, reported = $4, "
                         "details = CASE WHEN $5 = '' THEN details ELSE $5 END WHERE name = $1",
                         {claim.cluster, storable(report.state), storable(report.message), now(),
                          storable(report.details)}));
      for (const Progress& progress : report.kinds) {
        const std::string kind = storable(progress.kind);
        const auto asked = KEELSON_TRY(connection.number(
            "UPDATE stored_kinds SET state = $3, message = $4, pending = $5, "
            "current_at = coalesce($6, current_at) WHERE cluster = $1 AND resource = $2 "
            "RETURNING recheck",
            {claim.cluster, kind, storable(progress.state), storable(progress.message),
             progress.pending, to_micros(progress.current)}));
        if (asked != 1) continue;
        rechecks.push_back(progress.kind);
        KEELSON_TRY(connection.run(
            "UPDATE stored_kinds SET recheck = 0 WHERE cluster = $1 AND resource = $2",
            {claim.cluster, kind}));
      }
      return {};
    }));
    return rechecks;
  }

  Result<> request_recheck(const std::string& cluster, const std::string& kind) override {
    return database_->write("ask for a re-check in", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(lock_cluster(connection, cluster));
      KEELSON_TRY(read_head(connection));
      KEELSON_TRY(check_clusters(connection, {&cluster, 1}));
      const auto ids = KEELSON_TRY(kind_ids(connection, cluster, kind));
      if (ids.empty() && !kind.empty()) {
        return fail(Code::not_found,
                    fmt::format("cluster {} has no kind {}", quote(cluster), quote(kind)));
      }
      for (const std::int64_t id : ids) {
        KEELSON_TRY(connection.run("UPDATE stored_kinds SET recheck = 1 WHERE id = $1", {id}));
      }
      return {};
    });
  }

  Result<bool> trim(const Retention& retention) override {
    return trim_history(*database_, retention, clock_.wall());
  }

  Result<> remove_cluster(const std::string& cluster) override {
    return database_->write("remove a cluster from", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(lock_store(connection));
      KEELSON_TRY(read_head(connection));
      KEELSON_TRY(check_clusters(connection, {&cluster, 1}));
      const auto ids = KEELSON_TRY(kind_ids(connection, cluster, ""));
      for (const std::int64_t id : ids) KEELSON_TRY(delete_kind(connection, id));
      return connection.run("DELETE FROM stored_clusters WHERE name = $1", {cluster});
    });
  }

 private:
  [[nodiscard]] std::int64_t now() const { return to_micros(clock_.wall()); }

  Result<std::vector<Stamp>> stamps_after(Connection& connection, std::int64_t kind_id,
                                          const Key& after) {
    static const std::string query = fmt::format(
        "SELECT o.namespace, o.name, o.uid, t.version, {} FROM stored_objects o {} {} "
        "WHERE o.kind_id = $1 AND (o.namespace, o.name) > ($2, $3) AND o.live = 1 "
        "ORDER BY o.namespace, o.name LIMIT 100",
        StoredText::columns, StoredText::last_change, StoredText::joins);
    std::vector<Stamp> stamps;
    std::vector<StoredText> stored;
    KEELSON_TRY(connection.run(query, {kind_id, after.ns, after.name}, [&](const Row& row) {
      stamps.push_back({{row.string(0), row.string(1)}, row.string(2), row.string(3)});
      stored.push_back(StoredText::from(row, 4));
    }));
    std::string text;
    for (std::size_t i = 0; i < stamps.size(); ++i) {
      // A damaged object has the hash of no text, so it is written again.
      if (!KEELSON_TRY(texts_.rebuild(connection, stored[i], text))) text.clear();
      stamps[i].hash = hash64(text);
    }
    return stamps;
  }

  std::unique_ptr<Database> database_;
  Clock& clock_;
  Texts texts_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_sql_store(const std::string& url, const StoreOptions& options) {
  auto database = KEELSON_TRY(Database::open(url, options.create ? Access::create : Access::write));
  return std::make_unique<SqlStore>(std::move(database), *options.clock);
}

}  // namespace keelson::sync::sql
