-- The pods that a clean-up has decided to delete. The next decision counts them as gone, whatever the cluster says yet.
CREATE TABLE recycled_pods (
    cluster TEXT NOT NULL,
    uid TEXT NOT NULL,
    namespace TEXT NOT NULL,
    decided_at BIGINT NOT NULL,
    PRIMARY KEY (cluster, uid)
);
