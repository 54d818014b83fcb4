-- The gateway's Noise keys for one session, in hex, so that any replica can resume it.
CREATE TABLE streams (
    session_id TEXT PRIMARY KEY,
    private_key TEXT NOT NULL,
    public_key TEXT NOT NULL,
    -- 1 once the shell's exit and everything before it are durable, and the supervisor may go.
    complete BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE tickets (
    token_sha256 TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    -- Whose it is and in which role, as JSON.
    bearer TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
