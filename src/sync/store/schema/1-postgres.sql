-- The views that people query, in PostgreSQL. Function bodies are bound when they are created, so
-- they work under any search_path.

CREATE FUNCTION keelson_time(micros BIGINT) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN timestamptz 'epoch' + micros * interval '1 microsecond';

CREATE FUNCTION keelson_apply(base bytea, delta TEXT) RETURNS bytea
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (
  SELECT string_agg(CASE jsonb_typeof(step)
      WHEN 'string' THEN convert_to(step #>> '{}', 'UTF8')
      ELSE substr(base, (step -> 0)::int + 1, (step -> 1)::int) END, ''::bytea ORDER BY number)
  FROM jsonb_array_elements(delta::jsonb) WITH ORDINALITY AS steps (step, number));

CREATE FUNCTION keelson_text(base_id BIGINT, delta TEXT) RETURNS TEXT
LANGUAGE sql STABLE STRICT PARALLEL SAFE COST 2000
RETURN (
  SELECT convert_from(keelson_apply(CASE WHEN b.parent_id IS NULL THEN convert_to(b.body, 'UTF8')
      ELSE keelson_apply(convert_to(p.body, 'UTF8'), b.body) END, delta), 'UTF8')
  FROM stored_bases b LEFT JOIN stored_bases p ON p.id = b.parent_id
  WHERE b.id = base_id);

-- jsonb can't hold the character 0. Escaped backslashes are first put out of the way.
CREATE FUNCTION keelson_jsonb(exact TEXT) RETURNS jsonb
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN replace(replace(exact, E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd')::jsonb;

CREATE VIEW objects AS
SELECT o.id, k.cluster, k.resource, k.kind, o.namespace, o.name, o.uid,
  c.version AS resource_version,
  keelson_time(o.created) AS created,
  keelson_time(c.time) AS changed,
  keelson_jsonb(t.labels) AS labels,
  keelson_jsonb(keelson_text(c.base_id, c.delta)) AS object,
  keelson_text(c.base_id, c.delta) AS exact
FROM stored_objects o
JOIN stored_kinds k ON k.id = o.kind_id
JOIN stored_tags t ON t.id = o.tags_id
LEFT JOIN stored_changes c ON c.position = (
  SELECT position FROM stored_changes WHERE object_id = o.id
  ORDER BY time DESC, position DESC LIMIT 1)
WHERE o.live = 1;

CREATE VIEW history AS
SELECT c.position, keelson_time(c.time) AS time,
  CASE c.type WHEN 0 THEN 'added' WHEN 1 THEN 'modified' ELSE 'deleted' END AS type,
  c.listed = 1 AS listed, c.object_id, k.cluster, k.resource, k.kind, o.namespace, o.name, o.uid,
  keelson_jsonb(keelson_text(c.base_id, c.delta)) AS object,
  keelson_text(c.base_id, c.delta) AS exact
FROM stored_changes c
JOIN stored_objects o ON o.id = c.object_id
JOIN stored_kinds k ON k.id = o.kind_id;

CREATE VIEW clusters AS
SELECT name AS cluster, epoch, writer, state, message, keelson_time(reported) AS reported
FROM stored_clusters;

CREATE VIEW kinds AS
SELECT cluster, resource, kind, state, message, objects, pending,
  keelson_time(listed) AS listed, keelson_time(current_at) AS current_at
FROM stored_kinds;

CREATE VIEW gaps AS
SELECT k.cluster, k.resource, keelson_time(g.began) AS began, keelson_time(g.ended) AS ended,
  g.reason
FROM stored_gaps g JOIN stored_kinds k ON k.id = g.kind_id;
