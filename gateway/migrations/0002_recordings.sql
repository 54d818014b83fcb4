-- A recording's segments, in order.
CREATE TABLE segments (
    session_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    sha256 TEXT NOT NULL,
    -- A segment is either in the store, at this version, or kept here whole until the store is back.
    version_id TEXT,
    spooled TEXT,
    -- How far the recording reaches with this segment.
    last_event BIGINT NOT NULL,
    cast_bytes BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (session_id, ordinal),
    CHECK ((version_id IS NULL) <> (spooled IS NULL))
);

-- One row for each signed record. Its text is fixed here before it goes to the store.
CREATE TABLE evidence (
    session_id TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    bundle TEXT NOT NULL,
    record_version_id TEXT,
    bundle_version_id TEXT,
    -- Set from the seal until the anchor.
    anchor_due_at BIGINT,
    anchor_attempts BIGINT NOT NULL DEFAULT 0,
    -- The replica that is calling the log. The claim lapses with its heartbeat.
    anchor_replica TEXT
);

CREATE INDEX evidence_to_anchor ON evidence (anchor_due_at) WHERE anchor_due_at IS NOT NULL;
