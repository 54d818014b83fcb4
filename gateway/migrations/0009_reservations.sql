-- A session's id and Noise keys, made before the session so that whoever breaks the glass can sign them.
CREATE TABLE reservations (
    session_id TEXT PRIMARY KEY,
    person_key TEXT NOT NULL,
    private_key TEXT NOT NULL,
    public_key TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
