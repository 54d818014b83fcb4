-- Logins of `kubectl tower` that wait for their confirmation. `body` is JSON with its own format version.
CREATE TABLE cli_logins (
    id TEXT PRIMARY KEY,
    token_sha256 TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL,
    -- 0 once it is confirmed or denied.
    waiting BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    body TEXT NOT NULL
);

-- 1 for a sign-in of `kubectl tower`, and 0 for a browser's.
ALTER TABLE sign_ins ADD COLUMN is_cli BIGINT NOT NULL DEFAULT 0;
