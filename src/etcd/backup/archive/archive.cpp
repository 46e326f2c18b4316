#include "archive.h"

#include <algorithm>
#include <cstdio>

#include <keelson/core/hex.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

#include "snapshot.h"

namespace keelson::etcd::backup {
namespace {

/// Twice the longest that a backup may take.
constexpr std::chrono::hours abandoned_after{48};

std::vector<std::string> ids_among(const std::vector<std::string>& names) {
  std::vector<std::string> ids;
  for (const std::string& name : names) {
    const std::string id = name.substr(0, name.find('.'));
    if (time_of_id(id) && name == id + ".json") ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

Error about_backup(const std::string& id, const Error& error) {
  if (error.code != Code::malformed) return error.during("backup " + id);
  return {.code = error.code, .message = "backup " + id + " is corrupt: " + error.text()};
}

Result<Manifest> read_manifest(Store& store, const std::string& id) {
  std::string text;
  KEELSON_TRY(store.read(id + ".json", [&](std::string_view piece) -> Result<> {
    text += piece;
    if (text.size() > Manifest::max_bytes) return fail(Code::malformed, "its manifest is too long");
    return {};
  }));
  const auto json = decode_text(text).and_then(Json::parse);
  if (!json) return fail(Code::malformed, "its manifest isn't JSON");
  Manifest manifest = KEELSON_TRY(Manifest::from_json(*json));
  if (manifest.id != id) return fail(Code::malformed, "its manifest is that of " + manifest.id);
  return manifest;
}

/// Gives the snapshot as it was before encryption, and fails unless it is the manifest's.
Result<> read_snapshot(Store& store, const Manifest& manifest, const EncryptionKey* key,
                       const Sink& sink) {
  net::Sha256 hash;
  std::int64_t size = 0;
  const Sink checked = [&](std::string_view piece) -> Result<> {
    size += std::ssize(piece);
    if (size > manifest.size) return fail(Code::malformed, "it is longer than its manifest says");
    hash.add(piece);
    return sink(piece);
  };
  const Source stored = [&](const Sink& to) { return store.read(manifest.file(), to); };
  KEELSON_TRY(key != nullptr ? key->decrypt(manifest.id, stored, checked) : stored(checked));
  if (hex_encode(hash.finish()) != manifest.sha256) {
    return fail(Code::malformed, "it doesn't match the checksum in its manifest");
  }
  return {};
}

Result<const EncryptionKey*> key_for(const Manifest& manifest,
                                     const std::vector<EncryptionKey>& keys) {
  if (manifest.key_id.empty()) {
    if (keys.empty()) return nullptr;
    return fail(Code::invalid, "it isn't encrypted. If that is right, give no key");
  }
  for (const EncryptionKey& key : keys) {
    if (key.id() == manifest.key_id) return &key;
  }
  return fail(Code::invalid,
              "it is encrypted with the key " + quote(manifest.key_id) +
                  (keys.empty() ? ", and no key was given" : ", which isn't among those given"));
}

Result<> sweep_abandoned(Store& store, const std::vector<std::string>& names,
                         const std::vector<std::string>& ids, Time now) {
  for (const std::string& name : names) {
    const std::string id = name.substr(0, name.find('.'));
    const std::optional<Time> asked = time_of_id(id);
    const std::string_view suffix = std::string_view(name).substr(id.size());
    const bool ours = suffix == ".db" || suffix == ".db.enc" || suffix.ends_with(partial_suffix);
    if (ours && asked && *asked < now - abandoned_after && !std::ranges::binary_search(ids, id)) {
      KEELSON_TRY(store.remove(name));
    }
  }
  return {};
}

}  // namespace

Result<Manifest> save_backup(Store& store, Manifest manifest, const std::string& file,
                             const std::optional<EncryptionKey>& key) {
  const auto facts = check_snapshot(file);
  if (!facts) return fail(facts.error().during("check the snapshot"));
  manifest.revision = facts->revision;
  manifest.size = facts->size;
  manifest.sha256 = facts->sha256;
  manifest.key_id = key ? key->id() : "";

  const InputFile snapshot = KEELSON_TRY(InputFile::open(file));
  const Source plain = [&](const Sink& to) { return snapshot.stream(snapshot.size(), to); };
  KEELSON_TRY(store.write(manifest.file(), [&](const Sink& to) {
    return key ? key->encrypt(manifest.id, plain, to) : plain(to);
  }));
  const Result<> verified = read_snapshot(store, manifest, key ? &*key : nullptr,
                                          [](std::string_view) { return Result<>(); });
  if (!verified) {
    std::ignore = store.remove(manifest.file());
    return fail(verified.error().during("read the stored snapshot back"));
  }
  KEELSON_TRY(store.write(manifest.id + ".json",
                          [&](const Sink& to) { return to(manifest.json().pretty(2) + '\n'); }));
  return manifest;
}

Result<std::vector<std::string>> list_backups(Store& store) { return store.list().map(ids_among); }

Result<Manifest> find_backup(Store& store, const std::string& id) {
  const std::vector<std::string> ids = KEELSON_TRY(list_backups(store));
  if (ids.empty()) {
    return fail(Code::not_found,
                "there is no backup there. Check the storage and the source cluster's name");
  }
  if (!id.empty() && !std::ranges::binary_search(ids, id)) {
    std::string message = "there is no backup " + quote(id) + ". The latest are";
    for (std::size_t i = 1; i <= std::min<std::size_t>(ids.size(), 5); ++i) {
      message += ' ' + ids[ids.size() - i];
    }
    return fail(Code::not_found, std::move(message));
  }
  const std::string& chosen = id.empty() ? ids.back() : id;
  return read_manifest(store, chosen).map_error([&](const Error& error) {
    return about_backup(chosen, error);
  });
}

Result<> fetch_backup(Store& store, const Manifest& manifest,
                      const std::vector<EncryptionKey>& keys, const std::string& file) {
  const auto fetch = [&]() -> Result<> {
    const EncryptionKey* key = KEELSON_TRY(key_for(manifest, keys));
    KEELSON_TRY(write_durably(
        file, [&](const Sink& to) { return read_snapshot(store, manifest, key, to); }));
    const auto facts = check_snapshot(file);
    if (facts) return {};
    std::ignore = std::remove(file.c_str());
    return fail(facts.error());
  };
  return fetch().map_error([&](const Error& error) { return about_backup(manifest.id, error); });
}

Result<> erase_backup(Store& store, const std::string& id) {
  // The manifest goes first, so that what is left never passes for a backup.
  for (const char* suffix : {".json", ".db", ".db.enc", ".db.partial", ".db.enc.partial"}) {
    KEELSON_TRY(store.remove(id + suffix));
  }
  return {};
}

Result<std::string> prune_backups(Store& store, const Manifest& newest,
                                  const Retention& retention) {
  const std::vector<std::string> names = KEELSON_TRY(store.list());
  const std::vector<std::string> ids = ids_among(names);
  std::string oldest_kept = newest.id;
  std::int64_t count = 1;
  bool past = false;
  const auto too_old = [&](Time time) {
    return retention.max_age > Duration() && newest.time - time > retention.max_age;
  };
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    if (*id >= newest.id) continue;
    // Without a count, thousands may be kept, and their IDs are enough to tell.
    if (retention.count == 0 && !past && !too_old(time_of_id(*id).value_or(Time()))) {
      oldest_kept = *id;
      continue;
    }
    const auto manifest = read_manifest(store, *id);
    if (!manifest) {
      // One that can't be understood may be anybody's, so it stays.
      const Code code = manifest.error().code;
      if (code == Code::malformed || code == Code::invalid || code == Code::not_found) continue;
      return fail(manifest.error());
    }
    if (manifest->schedule != newest.schedule || manifest->cluster_uid != newest.cluster_uid) {
      continue;
    }
    past = past || (retention.count > 0 && ++count > retention.count) || too_old(manifest->time);
    if (past) {
      KEELSON_TRY(erase_backup(store, *id));
    } else {
      oldest_kept = *id;
    }
  }
  KEELSON_TRY(sweep_abandoned(store, names, ids, newest.time));
  return oldest_kept;
}

}  // namespace keelson::etcd::backup
