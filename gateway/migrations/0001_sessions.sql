-- Only BIGINT and TEXT, which SQLite and PostgreSQL read alike. Times are milliseconds since the epoch.

-- One row. Every write transaction locks it first, so writes take turns across replicas.
CREATE TABLE installation (
    one BIGINT PRIMARY KEY CHECK (one = 1),
    id TEXT NOT NULL,
    revision BIGINT NOT NULL
);

-- `body` is the record, as JSON with its own format version. The other columns repeat parts of it for queries.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    app TEXT NOT NULL,
    cluster TEXT NOT NULL,
    namespace TEXT NOT NULL,
    tier TEXT NOT NULL,
    requester_key TEXT NOT NULL,
    requester_email TEXT NOT NULL,
    requester_name TEXT NOT NULL,
    glass_broken BIGINT NOT NULL,
    team TEXT,
    state TEXT NOT NULL,
    version TEXT NOT NULL,
    digest TEXT NOT NULL,
    ended_at BIGINT,
    review_due BIGINT NOT NULL,
    -- Not ended, or not yet cleaned up and sealed.
    in_progress BIGINT NOT NULL,
    next_timer BIGINT
);
CREATE INDEX sessions_in_progress ON sessions (created_at) WHERE in_progress = 1;
CREATE INDEX sessions_to_review ON sessions (created_at) WHERE review_due = 1;
CREATE INDEX sessions_by_timer ON sessions (next_timer) WHERE next_timer IS NOT NULL;
CREATE INDEX sessions_by_environment ON sessions (cluster, namespace, created_at);

CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    url TEXT,
    alive_until BIGINT NOT NULL
);

-- The epoch grows at each takeover, and fences the writes of the replica that held the session before.
CREATE TABLE leases (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id),
    replica TEXT NOT NULL,
    epoch BIGINT NOT NULL
);

-- Everyone who has signed in, with the groups of their latest sign-in.
CREATE TABLE people (
    person_key TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    signed_in_at BIGINT NOT NULL
);

CREATE TABLE sign_ins (
    token_sha256 TEXT PRIMARY KEY,
    person_key TEXT NOT NULL REFERENCES people (person_key),
    expires_at BIGINT NOT NULL
);
