-- The views that people query, in SQLite.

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
