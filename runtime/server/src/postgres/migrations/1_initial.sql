CREATE TABLE tenon_migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- A known text sealed with TENON_KEY, by which a replica notices that it has another key.
CREATE TABLE tenon_keys (
    profile text PRIMARY KEY,
    proof bytea NOT NULL
);

CREATE TABLE tenon_logins (
    profile text NOT NULL,
    connector text NOT NULL,
    subject text NOT NULL,
    sealed text NOT NULL,
    PRIMARY KEY (profile, connector, subject)
);

-- Handles, cursors, approvals and login links, under the digests of their ids.
CREATE TABLE tenon_kept (
    profile text NOT NULL,
    digest text NOT NULL,
    owner text NOT NULL,
    expires_at timestamptz NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (profile, digest)
);
CREATE INDEX ON tenon_kept (expires_at);
-- Sealed bytes do not compress.
ALTER TABLE tenon_kept ALTER sealed SET STORAGE EXTERNAL;

-- A line is text, not jsonb, because its hash covers its very bytes.
CREATE TABLE tenon_audit (
    profile text NOT NULL,
    number bigint NOT NULL,
    added_at timestamptz NOT NULL DEFAULT now(),
    line text NOT NULL,
    PRIMARY KEY (profile, number)
);

-- Both ends of each profile's chain. Whoever holds the row's lock may add to it.
CREATE TABLE tenon_audit_chains (
    profile text PRIMARY KEY,
    length bigint NOT NULL DEFAULT 0,
    head text NOT NULL DEFAULT '',
    last_pruned text NOT NULL DEFAULT ''
);

-- The manifests and policies that audit records refer to.
CREATE TABLE tenon_exhibits (
    profile text NOT NULL,
    name text NOT NULL,
    contents text NOT NULL,
    PRIMARY KEY (profile, name)
);
