SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE FUNCTION public.keelson_apply(base bytea, delta text) RETURNS bytea
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT string_agg(CASE jsonb_typeof(steps.step) WHEN 'string'::text THEN convert_to((steps.step #>> '{}'::text[]), 'UTF8'::name) ELSE substr(keelson_apply.base, (((steps.step -> 0))::integer + 1), ((steps.step -> 1))::integer) END, '\x'::bytea ORDER BY steps.number) AS string_agg FROM jsonb_array_elements((keelson_apply.delta)::jsonb) WITH ORDINALITY steps(step, number));

CREATE FUNCTION public.keelson_jsonb(exact text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (replace(replace(exact, '\\'::text, '\u005c'::text), '\u0000'::text, '\ufffd'::text))::jsonb;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.stored_bases (
    id bigint NOT NULL,
    parent_id bigint,
    hash bigint,
    owned smallint DEFAULT 1 NOT NULL,
    body text NOT NULL
);

CREATE FUNCTION public.keelson_text(base_id bigint, delta text) RETURNS text
    LANGUAGE sql STABLE STRICT COST 2000 PARALLEL SAFE
    RETURN (SELECT convert_from(public.keelson_apply(CASE WHEN (b.parent_id IS NULL) THEN convert_to(b.body, 'UTF8'::name) ELSE public.keelson_apply(convert_to(p.body, 'UTF8'::name), b.body) END, keelson_text.delta), 'UTF8'::name) AS convert_from FROM (public.stored_bases b LEFT JOIN public.stored_bases p ON ((p.id = b.parent_id))) WHERE (b.id = keelson_text.base_id));

CREATE FUNCTION public.keelson_time(micros bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ('1970-01-01 00:00:00+00'::timestamp with time zone + ((micros)::double precision * '00:00:00.000001'::interval));

CREATE TABLE public.stored_clusters (
    name text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    writer text NOT NULL,
    state text DEFAULT ''::text NOT NULL,
    message text DEFAULT ''::text NOT NULL,
    details text DEFAULT ''::text NOT NULL,
    reported bigint NOT NULL
);

CREATE VIEW public.clusters AS
 SELECT stored_clusters.name AS cluster,
    stored_clusters.epoch,
    stored_clusters.writer,
    stored_clusters.state,
    stored_clusters.message,
    public.keelson_time(stored_clusters.reported) AS reported
   FROM public.stored_clusters;

CREATE TABLE public.stored_gaps (
    id bigint NOT NULL,
    kind_id bigint NOT NULL,
    began bigint NOT NULL,
    ended bigint,
    reason text NOT NULL
);

CREATE TABLE public.stored_kinds (
    id bigint NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    "position" text DEFAULT ''::text NOT NULL,
    objects bigint DEFAULT 0 NOT NULL,
    last_batch bigint DEFAULT 0 NOT NULL,
    listed bigint,
    current_at bigint,
    pending bigint DEFAULT 0 NOT NULL,
    recheck integer DEFAULT 0 NOT NULL,
    state text DEFAULT ''::text NOT NULL,
    message text DEFAULT ''::text NOT NULL,
    discovery text NOT NULL
)
WITH (fillfactor='60');

CREATE VIEW public.gaps AS
 SELECT k.cluster,
    k.resource,
    public.keelson_time(g.began) AS began,
    public.keelson_time(g.ended) AS ended,
    g.reason
   FROM (public.stored_gaps g
     JOIN public.stored_kinds k ON ((k.id = g.kind_id)));

CREATE TABLE public.stored_changes (
    "position" bigint NOT NULL,
    object_id bigint NOT NULL,
    "time" bigint NOT NULL,
    base_id bigint NOT NULL,
    tags_id bigint NOT NULL,
    old_tags_id bigint,
    cost integer NOT NULL,
    excess integer NOT NULL,
    type smallint NOT NULL,
    listed smallint NOT NULL,
    version text NOT NULL,
    delta text NOT NULL
);

CREATE TABLE public.stored_objects (
    id bigint NOT NULL,
    kind_id bigint NOT NULL,
    tags_id bigint NOT NULL,
    created bigint,
    life integer NOT NULL,
    live integer NOT NULL,
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    uid text NOT NULL COLLATE pg_catalog."C",
    last_version text NOT NULL
);

CREATE VIEW public.history AS
 SELECT c."position",
    public.keelson_time(c."time") AS "time",
        CASE c.type
            WHEN 0 THEN 'added'::text
            WHEN 1 THEN 'modified'::text
            ELSE 'deleted'::text
        END AS type,
    (c.listed = 1) AS listed,
    c.object_id,
    k.cluster,
    k.resource,
    k.kind,
    o.namespace,
    o.name,
    o.uid,
    public.keelson_jsonb(public.keelson_text(c.base_id, c.delta)) AS object,
    public.keelson_text(c.base_id, c.delta) AS exact
   FROM ((public.stored_changes c
     JOIN public.stored_objects o ON ((o.id = c.object_id)))
     JOIN public.stored_kinds k ON ((k.id = o.kind_id)));

CREATE TABLE public.keelson_store (
    version integer NOT NULL,
    last_epoch bigint DEFAULT 0 NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    trimmed bigint DEFAULT 0 NOT NULL,
    history_from bigint,
    history_bytes bigint DEFAULT 0 NOT NULL
);

CREATE VIEW public.kinds AS
 SELECT stored_kinds.cluster,
    stored_kinds.resource,
    stored_kinds.kind,
    stored_kinds.state,
    stored_kinds.message,
    stored_kinds.objects,
    stored_kinds.pending,
    public.keelson_time(stored_kinds.listed) AS listed,
    public.keelson_time(stored_kinds.current_at) AS current_at
   FROM public.stored_kinds;

CREATE TABLE public.stored_labels (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    tags_id bigint NOT NULL
);

CREATE VIEW public.labels AS
 SELECT o.id AS object_id,
    l.key,
    l.value
   FROM (public.stored_labels l
     JOIN public.stored_objects o ON ((o.tags_id = l.tags_id)))
  WHERE (o.live = 1);

CREATE TABLE public.stored_tags (
    id bigint NOT NULL,
    kind_id bigint NOT NULL,
    hash bigint NOT NULL,
    labels text NOT NULL,
    owners text NOT NULL
);

CREATE VIEW public.objects AS
 SELECT o.id,
    k.cluster,
    k.resource,
    k.kind,
    o.namespace,
    o.name,
    o.uid,
    c.version AS resource_version,
    public.keelson_time(o.created) AS created,
    public.keelson_time(c."time") AS changed,
    public.keelson_jsonb(t.labels) AS labels,
    public.keelson_jsonb(public.keelson_text(c.base_id, c.delta)) AS object,
    public.keelson_text(c.base_id, c.delta) AS exact
   FROM (((public.stored_objects o
     JOIN public.stored_kinds k ON ((k.id = o.kind_id)))
     JOIN public.stored_tags t ON ((t.id = o.tags_id)))
     LEFT JOIN public.stored_changes c ON ((c."position" = ( SELECT stored_changes."position"
           FROM public.stored_changes
          WHERE (stored_changes.object_id = o.id)
          ORDER BY stored_changes."time" DESC, stored_changes."position" DESC
         LIMIT 1))))
  WHERE (o.live = 1);

CREATE TABLE public.stored_owners (
    uid text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    tags_id bigint NOT NULL,
    controller smallint NOT NULL
);

CREATE VIEW public.owners AS
 SELECT o.id AS object_id,
    w.uid,
    w.kind,
    w.name,
    (w.controller = 1) AS controller
   FROM (public.stored_owners w
     JOIN public.stored_objects o ON ((o.tags_id = w.tags_id)))
  WHERE (o.live = 1);

ALTER TABLE public.stored_bases ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.stored_bases_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE public.stored_gaps ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.stored_gaps_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE public.stored_kinds ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.stored_kinds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE public.stored_objects ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.stored_objects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE public.stored_tags ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.stored_tags_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO public.keelson_store VALUES (1, 1, 5, 0, NULL, 1713);

INSERT INTO public.stored_bases VALUES (1, NULL, 5331457469331206220, 1, '{"kind":"Pod","apiVersion":"v1","metadata":{"name":"web-1","namespace":"shop","uid":"uid-web-1","resourceVersion":"1","creationTimestamp":"2023-12-31T23:00:00Z","labels":{"app":"web","track":"stable"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]},"spec":{"containers":[{"name":"app","image":"registry.example/web:1"}],"nodeName":"node-1"}}');
INSERT INTO public.stored_bases VALUES (2, 1, NULL, 1, '[[0,56],"2",[57,36],"2",[94,21],"2",[116,288]]');
INSERT INTO public.stored_bases VALUES (3, 1, NULL, 1, '[[0,52],"job",[57,32],"job",[94,21],"3",[116,288]]');

INSERT INTO public.stored_changes VALUES (1, 1, 1704067200000000, 1, 1, NULL, 189, 0, 0, 1, '1', '[[0,404]]');
INSERT INTO public.stored_changes VALUES (2, 2, 1704067200000000, 2, 1, NULL, 189, 0, 0, 1, '2', '[[0,404]]');
INSERT INTO public.stored_changes VALUES (3, 3, 1704067200000000, 3, 1, NULL, 189, 0, 0, 1, '3', '[[0,400]]');
INSERT INTO public.stored_changes VALUES (4, 2, 1704067260000000, 2, 2, 1, 476, 0, 1, 1, '4', '[[0,115],"4",[116,76],"canary",[198,180],"2",[379,25]]');
INSERT INTO public.stored_changes VALUES (5, 3, 1704067260000000, 3, 1, NULL, 670, 0, 2, 1, '3', '[[0,400]]');

INSERT INTO public.stored_clusters VALUES ('east', 1, 'first', 'running', '', '{}', 1704067260000000);

INSERT INTO public.stored_gaps VALUES (1, 1, 1704067200000000, 1704067260000000, 'the watch expired');

INSERT INTO public.stored_kinds VALUES (1, 'east', 'pods', 'Pod', '5', 2, 0, 1704067260000000, 1704067260000000, 0, 0, 'watching', '', '{"categories":["all"],"details":"","group":"","kind":"Pod","namespaced":true,"plural":"pods","shortNames":["po"],"singular":"pod","version":"v1"}');

INSERT INTO public.stored_labels VALUES ('app', 'web', 1);
INSERT INTO public.stored_labels VALUES ('track', 'stable', 1);
INSERT INTO public.stored_labels VALUES ('app', 'web', 2);
INSERT INTO public.stored_labels VALUES ('track', 'canary', 2);

INSERT INTO public.stored_objects VALUES (1, 1, 1, 1704063600000000, 1, 1, 'shop', 'web-1', 'uid-web-1', '');
INSERT INTO public.stored_objects VALUES (2, 1, 2, 1704063600000000, 1, 1, 'shop', 'web-2', 'uid-web-2', '');
INSERT INTO public.stored_objects VALUES (3, 1, 1, 1704063600000000, 1, 0, 'shop', 'job', 'uid-job', '');

INSERT INTO public.stored_owners VALUES ('set-1', 'ReplicaSet', 'web', 1, 1);
INSERT INTO public.stored_owners VALUES ('set-1', 'ReplicaSet', 'web', 2, 1);

INSERT INTO public.stored_tags VALUES (1, 1, -8547819893435909525, '{"app":"web","track":"stable"}', '[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]');
INSERT INTO public.stored_tags VALUES (2, 1, -840724410730402551, '{"app":"web","track":"canary"}', '[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"set-1","controller":true}]');

SELECT pg_catalog.setval('public.stored_bases_id_seq', 3, true);

SELECT pg_catalog.setval('public.stored_gaps_id_seq', 1, true);

SELECT pg_catalog.setval('public.stored_kinds_id_seq', 2, true);

SELECT pg_catalog.setval('public.stored_objects_id_seq', 3, true);

SELECT pg_catalog.setval('public.stored_tags_id_seq', 2, true);

ALTER TABLE ONLY public.stored_bases
    ADD CONSTRAINT stored_bases_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.stored_changes
    ADD CONSTRAINT stored_changes_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY public.stored_clusters
    ADD CONSTRAINT stored_clusters_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.stored_gaps
    ADD CONSTRAINT stored_gaps_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.stored_kinds
    ADD CONSTRAINT stored_kinds_cluster_resource_key UNIQUE (cluster, resource);

ALTER TABLE ONLY public.stored_kinds
    ADD CONSTRAINT stored_kinds_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.stored_labels
    ADD CONSTRAINT stored_labels_pkey PRIMARY KEY (key, value, tags_id);

ALTER TABLE ONLY public.stored_objects
    ADD CONSTRAINT stored_objects_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.stored_owners
    ADD CONSTRAINT stored_owners_pkey PRIMARY KEY (uid, kind, name, tags_id);

ALTER TABLE ONLY public.stored_tags
    ADD CONSTRAINT stored_tags_pkey PRIMARY KEY (id);

CREATE INDEX stored_bases_by_parent ON public.stored_bases USING btree (parent_id) WHERE (parent_id IS NOT NULL);

CREATE INDEX stored_changes_by_object ON public.stored_changes USING btree (object_id, "time", "position");

CREATE INDEX stored_changes_by_old_tags ON public.stored_changes USING btree (old_tags_id) WHERE (old_tags_id IS NOT NULL);

CREATE INDEX stored_changes_by_time ON public.stored_changes USING btree ("time");

CREATE INDEX stored_gaps_by_kind ON public.stored_gaps USING btree (kind_id);

CREATE UNIQUE INDEX stored_objects_by_name ON public.stored_objects USING btree (kind_id, namespace, name, life);

CREATE INDEX stored_objects_by_tags ON public.stored_objects USING btree (tags_id);

CREATE INDEX stored_owners_by_name ON public.stored_owners USING btree (name);

CREATE INDEX stored_tags_by_hash ON public.stored_tags USING btree (kind_id, hash);
