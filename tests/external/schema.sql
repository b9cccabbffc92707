-- As much of an OSM API database as osmdbt reads.
CREATE TYPE nwr_enum AS ENUM ('Node', 'Way', 'Relation');
CREATE TABLE users (id bigint PRIMARY KEY, display_name varchar NOT NULL);
CREATE TABLE changesets (id bigint PRIMARY KEY, user_id bigint NOT NULL);
CREATE TABLE schema_migrations (version varchar);

CREATE TABLE nodes (
  node_id bigint, version bigint, changeset_id bigint, visible boolean, "timestamp" timestamp,
  redaction_id integer, longitude integer, latitude integer, PRIMARY KEY (node_id, version));
CREATE TABLE ways (
  way_id bigint, version bigint, changeset_id bigint, visible boolean, "timestamp" timestamp,
  redaction_id integer, PRIMARY KEY (way_id, version));
CREATE TABLE relations (
  relation_id bigint, version bigint, changeset_id bigint, visible boolean, "timestamp" timestamp,
  redaction_id integer, PRIMARY KEY (relation_id, version));

CREATE TABLE node_tags (node_id bigint, version bigint, k varchar, v varchar, PRIMARY KEY (node_id, version, k));
CREATE TABLE way_tags (way_id bigint, version bigint, k varchar, v varchar, PRIMARY KEY (way_id, version, k));
CREATE TABLE relation_tags (
  relation_id bigint, version bigint, k varchar, v varchar, PRIMARY KEY (relation_id, version, k));
CREATE TABLE way_nodes (
  way_id bigint, version bigint, node_id bigint, sequence_id bigint, PRIMARY KEY (way_id, version, sequence_id));
CREATE TABLE relation_members (
  relation_id bigint, version bigint, member_type nwr_enum, member_id bigint, member_role varchar,
  sequence_id integer, PRIMARY KEY (relation_id, version, sequence_id));

INSERT INTO users VALUES (1, 'a & b');
INSERT INTO changesets VALUES (1, 1);
INSERT INTO schema_migrations VALUES ('57'), ('20240101000000');
