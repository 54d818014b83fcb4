-- What each of the latest revisions changed, as JSON with its own format version. Every replica reads it, to tell
-- only the pages that a change concerns.
CREATE TABLE changes (
    revision BIGINT PRIMARY KEY,
    body TEXT NOT NULL
);

-- An inbox reads each of its addresses backwards, and only as far as it can show.
CREATE INDEX notices_by_address ON notice_addresses (address, notice_id, noticed_at);

-- Each cluster's environments as they were last read, for a gateway that starts while the cluster is slow or down.
CREATE TABLE environment_copies (
    cluster TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
