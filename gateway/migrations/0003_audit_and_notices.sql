-- Tower only ever inserts here. `body` is the entry, as JSON; the other columns repeat parts of it for queries.
CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    session_id TEXT,
    app TEXT,
    -- 0 for plays, downloads and refusals, of which a session can have any number.
    is_step BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX audit_by_session ON audit (session_id, is_step, seq);
CREATE INDEX audit_by_app ON audit (app, is_step, seq);

-- `body` is the notice and its audience, as JSON with its own format version.
CREATE TABLE notices (
    id BIGINT PRIMARY KEY,
    body TEXT NOT NULL
);

-- An address is a team, a role, a person or everyone.
CREATE TABLE notice_addresses (
    address TEXT NOT NULL,
    noticed_at BIGINT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    PRIMARY KEY (address, noticed_at, notice_id)
);

CREATE TABLE notices_read (
    person_key TEXT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    PRIMARY KEY (person_key, notice_id)
);

-- A row for each notice that a channel has yet to take.
CREATE TABLE outbox (
    channel TEXT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    session_id TEXT NOT NULL,
    critical BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (channel, notice_id)
);

-- How each channel's latest try went.
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    tried_at BIGINT NOT NULL,
    problem TEXT,
    paused_until BIGINT NOT NULL
);

-- The last whole answer of Backstage's catalog, for a gateway that starts while Backstage is down.
CREATE TABLE catalog_copy (
    url_sha256 TEXT PRIMARY KEY,
    read_at BIGINT NOT NULL,
    entities TEXT NOT NULL
);

-- The history reads each of these backwards from its cursor. The columns after `id` let it pass over a row that
-- another filter rules out without reading the row.
CREATE INDEX history_by_time ON sessions (created_at, id);
CREATE INDEX history_by_app ON sessions (app, created_at, id, team, tier);
CREATE INDEX history_by_team ON sessions (team, created_at, id, tier);
CREATE INDEX history_by_tier ON sessions (tier, created_at, id);
CREATE INDEX history_by_state ON sessions (state, created_at, id);
CREATE INDEX history_by_glass ON sessions (glass_broken, created_at, id, app, team, tier);
CREATE INDEX history_by_key ON sessions (requester_key, created_at, id, app, tier);
CREATE INDEX history_by_email ON sessions (requester_email, created_at, id, app, team, tier);
CREATE INDEX history_by_name ON sessions (requester_name, created_at, id, app, team, tier);
