-- A session's second and later owning teams. The first is `sessions.team`.
CREATE TABLE session_co_owners (
    team TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions (id),
    PRIMARY KEY (team, created_at, session_id)
);
CREATE INDEX co_owners_by_session ON session_co_owners (session_id);

-- Each environment's app and owners as the audit log last knew them, so that a change is audited once.
CREATE TABLE environment_owners (
    cluster TEXT NOT NULL,
    namespace TEXT NOT NULL,
    app TEXT NOT NULL,
    owners TEXT NOT NULL,
    PRIMARY KEY (cluster, namespace)
);

-- The accounts that are shut out. So is any other account with the same verified address, which is in lower case, or
-- empty for none. `body` says who did it and why, as JSON with its own format version.
CREATE TABLE revocations (
    person_key TEXT PRIMARY KEY REFERENCES people (person_key),
    email TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX revocations_by_email ON revocations (email);

CREATE INDEX sign_ins_by_person ON sign_ins (person_key);

-- `body` is the token without its secret, as JSON with its own format version.
CREATE TABLE service_tokens (
    id TEXT PRIMARY KEY,
    token_sha256 TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
);
