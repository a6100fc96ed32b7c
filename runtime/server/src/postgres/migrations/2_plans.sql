-- Change sets. A summary is replaced as its plan gets on; the writes never change.
CREATE TABLE tenon_plans (
    profile text NOT NULL,
    id text NOT NULL,
    owner text NOT NULL,
    expires_at timestamptz NOT NULL,
    summary bytea NOT NULL,
    writes bytea NOT NULL,
    PRIMARY KEY (profile, id)
);
CREATE INDEX ON tenon_plans (profile, owner);
CREATE INDEX ON tenon_plans (expires_at);
-- Sealed bytes do not compress.
ALTER TABLE tenon_plans ALTER writes SET STORAGE EXTERNAL;

-- What became of each write. The key stops a replica that has lost its lock from sending one again.
CREATE TABLE tenon_plan_log (
    profile text NOT NULL,
    plan text NOT NULL,
    number bigint NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (profile, plan, number),
    FOREIGN KEY (profile, plan) REFERENCES tenon_plans ON DELETE CASCADE
);

-- So that the approvals which wait for a person can be listed.
ALTER TABLE tenon_kept ADD kind text;
