-- The tables of both databases. schema.cpp fills in the words in braces, and docs/sync-schema.md
-- explains the rest. Times are microseconds since 1970.

CREATE TABLE keelson_store (
  version INTEGER NOT NULL,
  last_epoch {bigint} NOT NULL DEFAULT 0,
  position {bigint} NOT NULL DEFAULT 0,
  trimmed {bigint} NOT NULL DEFAULT 0,
  history_from {bigint},
  history_bytes {bigint} NOT NULL DEFAULT 0
);
INSERT INTO keelson_store (version) VALUES (1);

CREATE TABLE stored_clusters (
  name {name} NOT NULL PRIMARY KEY,
  epoch {bigint} NOT NULL,
  writer TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT '',
  message TEXT NOT NULL DEFAULT '',
  details TEXT NOT NULL DEFAULT '',
  reported {bigint} NOT NULL
);

CREATE TABLE stored_kinds (
  id {id},
  cluster {name} NOT NULL,
  resource {name} NOT NULL,
  kind TEXT NOT NULL,
  position TEXT NOT NULL DEFAULT '',
  objects {bigint} NOT NULL DEFAULT 0,
  last_batch {bigint} NOT NULL DEFAULT 0,
  listed {bigint},
  current_at {bigint},
  pending {bigint} NOT NULL DEFAULT 0,
  recheck INTEGER NOT NULL DEFAULT 0,
  state TEXT NOT NULL DEFAULT '',
  message TEXT NOT NULL DEFAULT '',
  discovery TEXT NOT NULL,
  UNIQUE (cluster, resource)
) {often_updated};

-- One row for each life of an object. Its state is its last change, so most changes leave it alone.
CREATE TABLE stored_objects (
  id {id},
  kind_id {bigint} NOT NULL,
  tags_id {bigint} NOT NULL,
  created {bigint},
  life INTEGER NOT NULL,
  live INTEGER NOT NULL,
  namespace {name} NOT NULL,
  name {name} NOT NULL,
  uid {name} NOT NULL,
  last_version TEXT NOT NULL -- Of a deleted one, for as long as a watch may tell of it again.
);
CREATE UNIQUE INDEX stored_objects_by_name ON stored_objects (kind_id, namespace, name, life);
CREATE INDEX stored_objects_by_tags ON stored_objects (tags_id);

CREATE TABLE stored_changes (
  position {bigint} PRIMARY KEY,
  object_id {bigint} NOT NULL,
  time {bigint} NOT NULL,
  base_id {bigint} NOT NULL,
  tags_id {bigint} NOT NULL,
  old_tags_id {bigint},
  cost INTEGER NOT NULL,
  excess INTEGER NOT NULL,
  type SMALLINT NOT NULL,
  listed SMALLINT NOT NULL,
  version TEXT NOT NULL,
  delta TEXT NOT NULL
);
CREATE INDEX stored_changes_by_object ON stored_changes (object_id, time, position);
CREATE INDEX stored_changes_by_time ON stored_changes (time);
CREATE INDEX stored_changes_by_old_tags ON stored_changes (old_tags_id)
  WHERE old_tags_id IS NOT NULL;

-- A whole JSON text with its hash, or a delta against such a parent.
CREATE TABLE stored_bases (
  id {id},
  parent_id {bigint},
  hash {bigint},
  owned SMALLINT NOT NULL DEFAULT 1,
  body TEXT NOT NULL
);
CREATE INDEX stored_bases_by_parent ON stored_bases (parent_id) WHERE parent_id IS NOT NULL;

-- Labels and owner references, once for all objects of a kind that have the same.
CREATE TABLE stored_tags (
  id {id},
  kind_id {bigint} NOT NULL,
  hash {bigint} NOT NULL,
  labels TEXT NOT NULL,
  owners TEXT NOT NULL
);
CREATE INDEX stored_tags_by_hash ON stored_tags (kind_id, hash);

CREATE TABLE stored_labels (
  key {name} NOT NULL,
  value {name} NOT NULL,
  tags_id {bigint} NOT NULL,
  PRIMARY KEY (key, value, tags_id)
) {only_key};

CREATE TABLE stored_owners (
  uid {name} NOT NULL,
  kind {name} NOT NULL,
  name {name} NOT NULL,
  tags_id {bigint} NOT NULL,
  controller SMALLINT NOT NULL,
  PRIMARY KEY (uid, kind, name, tags_id)
) {only_key};
CREATE INDEX stored_owners_by_name ON stored_owners (name);

CREATE TABLE stored_gaps (
  id {id},
  kind_id {bigint} NOT NULL,
  began {bigint} NOT NULL,
  ended {bigint},
  reason TEXT NOT NULL
);
CREATE INDEX stored_gaps_by_kind ON stored_gaps (kind_id);

CREATE VIEW labels AS
SELECT o.id AS object_id, l.key, l.value
FROM stored_labels l JOIN stored_objects o ON o.tags_id = l.tags_id
WHERE o.live = 1;

CREATE VIEW owners AS
SELECT o.id AS object_id, w.uid, w.kind, w.name, w.controller = 1 AS controller
FROM stored_owners w JOIN stored_objects o ON o.tags_id = w.tags_id
WHERE o.live = 1;
