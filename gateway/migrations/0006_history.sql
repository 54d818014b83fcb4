-- More parts of `body` for the history's filters. A row that an earlier release wrote has no `recording` until the
-- gateway has filled these in, and no search of commands finds it meanwhile.
ALTER TABLE sessions ADD COLUMN approver_key TEXT;
-- The approver's name and address in lower case, one a line.
ALTER TABLE sessions ADD COLUMN approver TEXT;
ALTER TABLE sessions ADD COLUMN review_required BIGINT;
-- Who did a review that was required.
ALTER TABLE sessions ADD COLUMN reviewer_key TEXT;
-- 'none', 'unreviewed', 'justified' or 'unjustified'.
ALTER TABLE sessions ADD COLUMN review TEXT;
-- 'none' until the seal, then 'ordinary' or 'sensitive'.
ALTER TABLE sessions ADD COLUMN recording TEXT;
UPDATE sessions SET review_required = 1 WHERE glass_broken = 1;

CREATE INDEX sessions_to_fill ON sessions (id) WHERE recording IS NULL;
CREATE INDEX history_by_cluster ON sessions (cluster, created_at, id, app, team, tier);
CREATE INDEX history_by_approver ON sessions (approver, created_at, id, app, team, tier);
CREATE INDEX history_by_approver_key ON sessions (approver_key, created_at, id);
CREATE INDEX history_by_review ON sessions (review, created_at, id, app, team, tier);
CREATE INDEX history_by_required_review ON sessions (created_at, id) WHERE review_required = 1;

-- What each sealed recording ran, in batches of about 64 KiB. The text index `command_words` has a row for each
-- batch. It differs between the databases, so `db/commands.rs` makes it.
CREATE TABLE command_batches (
    id BIGINT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id),
    ordinal BIGINT NOT NULL,
    -- The batch's lines in the form that a search compares.
    folded TEXT NOT NULL,
    -- Its events, as JSON with its own format version.
    body TEXT NOT NULL,
    UNIQUE (session_id, ordinal)
);
