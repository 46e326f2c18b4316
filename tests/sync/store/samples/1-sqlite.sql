PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE keelson_store (
  version INTEGER NOT NULL,
  last_epoch INTEGER NOT NULL DEFAULT 0,
  position INTEGER NOT NULL DEFAULT 0,
  trimmed INTEGER NOT NULL DEFAULT 0,
  history_from INTEGER,
  history_bytes INTEGER NOT NULL DEFAULT 0
);
INSERT INTO keelson_store VALUES(1,1,5,0,NULL,1173);
CREATE TABLE stored_clusters (
  name TEXT NOT NULL PRIMARY KEY,
  epoch INTEGER NOT NULL,
  writer TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT '',
  message TEXT NOT NULL DEFAULT '',
  details TEXT NOT NULL DEFAULT '',
  reported INTEGER NOT NULL
);
INSERT INTO stored_clusters VALUES('east',1,'first','running','','{}',1704067260000000);
CREATE TABLE stored_kinds (
  id INTEGER PRIMARY KEY,
  cluster TEXT NOT NULL,
  resource TEXT NOT NULL,
  kind TEXT NOT NULL,
  position TEXT NOT NULL DEFAULT '',
  objects INTEGER NOT NULL DEFAULT 0,
  last_batch INTEGER NOT NULL DEFAULT 0,
  listed INTEGER,
  current_at INTEGER,
  pending INTEGER NOT NULL DEFAULT 0,
  recheck INTEGER NOT NULL DEFAULT 0,
  state TEXT NOT NULL DEFAULT '',
  message TEXT NOT NULL DEFAULT '',
  discovery TEXT NOT NULL,
  UNIQUE (cluster, resource)
);
INSERT INTO stored_kinds VALUES(1,'east','pods','Pod','5',2,0,1704067260000000,1704067260000000,0,0,'watching','','{"categories":["all"],"details":"","group":"","kind":"Pod","namespaced":true,"plural":"pods","shortNames":["po"],"singular":"pod","version":"v1"}');
CREATE TABLE stored_objects (
  id INTEGER PRIMARY KEY,
  kind_id INTEGER NOT NULL,
  tags_id INTEGER NOT NULL,
  created INTEGER,
  life INTEGER NOT NULL,
  live INTEGER NOT NULL,
  namespace TEXT NOT NULL,
  name TEXT NOT NULL,
  uid TEXT NOT NULL,
  last_version TEXT NOT NULL -- Of a deleted one, for as long as a watch may tell of it again.
);
INSERT INTO stored_objects VALUES(1,1,1,1704063600000000,1,1,'shop','web-1','uid-web-1','');
INSERT INTO stored_objects VALUES(2,1,2,1704063600000000,1,1,'shop','web-2','uid-web-2','');
INSERT INTO stored_objects VALUES(3,1,1,1704063600000000,1,0,'shop','job','uid-job','');
CREATE TABLE stored_changes (
  position INTEGER PRIMARY KEY,
  object_id INTEGER NOT NULL,
  time INTEGER NOT NULL,
  base_id INTEGER NOT NULL,
  tags_id INTEGER NOT NULL,
  old_tags_id INTEGER,
  cost INTEGER NOT NULL,
  excess INTEGER NOT NULL,
  type SMALLINT NOT NULL,
  listed SMALLINT NOT NULL,
  version TEXT NOT NULL,
  delta TEXT NOT NULL
);
INSERT INTO stored_changes VALUES(1,1,1704067200000000,1,1,NULL,99,0,0,1,'1','[[0,404]]');
INSERT INTO stored_changes VALUES(2,2,1704067200000000,2,1,NULL,99,0,0,1,'2','[[0,404]]');
INSERT INTO stored_changes VALUES(3,3,1704067200000000,3,1,NULL,99,0,0,1,'3','[[0,400]]');
INSERT INTO stored_changes VALUES(4,2,1704067260000000,2,2,1,386,0,1,1,'4','[[0,115],"4",[116,76],"canary",[198,180],"2",[379,25]]');
INSERT INTO stored_changes VALUES(5,3,1704067260000000,3,1,NULL,490,0,2,1,'3','[[0,400]]');
CREATE TABLE stored_bases (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER,
  hash INTEGER,
  owned SMALLINT NOT NULL DEFAULT 1,
  body TEXT NOT NULL
);
INSERT INTO stored_bases VALUES(1,NULL,5331457469331206220,1,'{"kind":"Pod","apiVersion":"v1","metadata":{"name":"web-1","namespace":"shop","uid":"uid-web-1","resourceVersion":"1","creationTimestamp":"2023-12-31T23:00:00Z","labels":{"app":"web","track":"stable"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]},"spec":{"containers":[{"name":"app","image":"registry.example/web:1"}],"nodeName":"node-1"}}');
INSERT INTO stored_bases VALUES(2,1,NULL,1,'[[0,56],"2",[57,36],"2",[94,21],"2",[116,288]]');
INSERT INTO stored_bases VALUES(3,1,NULL,1,'[[0,52],"job",[57,32],"job",[94,21],"3",[116,288]]');
CREATE TABLE stored_tags (
  id INTEGER PRIMARY KEY,
  kind_id INTEGER NOT NULL,
  hash INTEGER NOT NULL,
  labels TEXT NOT NULL,
  owners TEXT NOT NULL
);
INSERT INTO stored_tags VALUES(1,1,-8547819893435909525,'{"app":"web","track":"stable"}','[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]');
INSERT INTO stored_tags VALUES(2,1,-840724410730402551,'{"app":"web","track":"canary"}','[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]');
CREATE TABLE stored_labels (
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  tags_id INTEGER NOT NULL,
  PRIMARY KEY (key, value, tags_id)
) WITHOUT ROWID;
INSERT INTO stored_labels VALUES('app','web',1);
INSERT INTO stored_labels VALUES('app','web',2);
INSERT INTO stored_labels VALUES('track','canary',2);
INSERT INTO stored_labels VALUES('track','stable',1);
CREATE TABLE stored_owners (
  uid TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  tags_id INTEGER NOT NULL,
  controller SMALLINT NOT NULL,
  PRIMARY KEY (uid, kind, name, tags_id)
) WITHOUT ROWID;
INSERT INTO stored_owners VALUES('set-1','ReplicaSet','web',1,1);
INSERT INTO stored_owners VALUES('set-1','ReplicaSet','web',2,1);
CREATE TABLE stored_gaps (
  id INTEGER PRIMARY KEY,
  kind_id INTEGER NOT NULL,
  began INTEGER NOT NULL,
  ended INTEGER,
  reason TEXT NOT NULL
);
INSERT INTO stored_gaps VALUES(1,1,1704067200000000,1704067260000000,'the watch expired');
CREATE UNIQUE INDEX stored_objects_by_name ON stored_objects (kind_id, namespace, name, life);
CREATE INDEX stored_objects_by_tags ON stored_objects (tags_id);
CREATE INDEX stored_changes_by_object ON stored_changes (object_id, time, position);
CREATE INDEX stored_changes_by_time ON stored_changes (time);
CREATE INDEX stored_changes_by_old_tags ON stored_changes (old_tags_id)
  WHERE old_tags_id IS NOT NULL;
CREATE INDEX stored_bases_by_parent ON stored_bases (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX stored_tags_by_hash ON stored_tags (kind_id, hash);
CREATE INDEX stored_owners_by_name ON stored_owners (name);
CREATE INDEX stored_gaps_by_kind ON stored_gaps (kind_id);
CREATE VIEW labels AS
SELECT o.id AS object_id, l.key, l.value
FROM stored_labels l JOIN stored_objects o ON o.tags_id = l.tags_id
WHERE o.live = 1;
CREATE VIEW owners AS
SELECT o.id AS object_id, w.uid, w.kind, w.name, w.controller = 1 AS controller
FROM stored_owners w JOIN stored_objects o ON o.tags_id = w.tags_id
WHERE o.live = 1;
CREATE VIEW base_texts AS
SELECT b.id, CAST(iif(b.parent_id IS NULL, b.body,
  (SELECT group_concat(iif(s.type = 'text', s.value,
      substr(parent.bytes, json_extract(s.value, '$[0]') + 1, json_extract(s.value, '$[1]'))), '')
   FROM (SELECT CAST(body AS BLOB) AS bytes FROM stored_bases WHERE id = b.parent_id LIMIT 1) parent
   CROSS JOIN json_each(b.body) s)) AS BLOB) AS bytes
FROM stored_bases b;
CREATE VIEW objects AS
SELECT o.id, k.cluster, k.resource, k.kind, o.namespace, o.name, o.uid,
  c.version AS resource_version,
  strftime('%Y-%m-%dT%H:%M:%fZ', o.created / 1e6, 'unixepoch') AS created,
  strftime('%Y-%m-%dT%H:%M:%fZ', c.time / 1e6, 'unixepoch') AS changed,
  t.labels,
  (SELECT group_concat(iif(s.type = 'text', s.value,
      substr(base.bytes, json_extract(s.value, '$[0]') + 1, json_extract(s.value, '$[1]'))), '')
   FROM (SELECT bytes FROM base_texts WHERE id = c.base_id LIMIT 1) base
   CROSS JOIN json_each(c.delta) s) AS object
FROM stored_objects o
JOIN stored_kinds k ON k.id = o.kind_id
JOIN stored_tags t ON t.id = o.tags_id
LEFT JOIN stored_changes c ON c.position = (
  SELECT position FROM stored_changes WHERE object_id = o.id
  ORDER BY time DESC, position DESC LIMIT 1)
WHERE o.live = 1;
CREATE VIEW history AS
SELECT c.position, strftime('%Y-%m-%dT%H:%M:%fZ', c.time / 1e6, 'unixepoch') AS time,
  CASE c.type WHEN 0 THEN 'added' WHEN 1 THEN 'modified' ELSE 'deleted' END AS type,
  c.listed, c.object_id, k.cluster, k.resource, k.kind, o.namespace, o.name, o.uid,
  (SELECT group_concat(iif(s.type = 'text', s.value,
      substr(base.bytes, json_extract(s.value, '$[0]') + 1, json_extract(s.value, '$[1]'))), '')
   FROM (SELECT bytes FROM base_texts WHERE id = c.base_id LIMIT 1) base
   CROSS JOIN json_each(c.delta) s) AS object
FROM stored_changes c
JOIN stored_objects o ON o.id = c.object_id
JOIN stored_kinds k ON k.id = o.kind_id;
CREATE VIEW clusters AS
SELECT name AS cluster, epoch, writer, state, message,
  strftime('%Y-%m-%dT%H:%M:%fZ', reported / 1e6, 'unixepoch') AS reported
FROM stored_clusters;
CREATE VIEW kinds AS
SELECT cluster, resource, kind, state, message, objects, pending,
  strftime('%Y-%m-%dT%H:%M:%fZ', listed / 1e6, 'unixepoch') AS listed,
  strftime('%Y-%m-%dT%H:%M:%fZ', current_at / 1e6, 'unixepoch') AS current_at
FROM stored_kinds;
CREATE VIEW gaps AS
SELECT k.cluster, k.resource,
  strftime('%Y-%m-%dT%H:%M:%fZ', g.began / 1e6, 'unixepoch') AS began,
  strftime('%Y-%m-%dT%H:%M:%fZ', g.ended / 1e6, 'unixepoch') AS ended,
  g.reason
FROM stored_gaps g JOIN stored_kinds k ON k.id = g.kind_id;
COMMIT;
