PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO _sqlx_migrations VALUES(1,'sessions','2026-12-25 09:12:49',1,x'c4382151428328886b58bfc878c0ee8fd71050fb66e82c7237beab2762db91d0465dced2f67bbf67a5d0ead302a287a1',2469250);
INSERT INTO _sqlx_migrations VALUES(2,'recordings','2026-12-25 09:12:49',1,x'856ecdf737cc57dfa5d26c512a4cfdd66bb20b7cf5b22598cc86d5b195c9d906b4e960dc285f8f6ffb195852d73bc1eb',3361433);
INSERT INTO _sqlx_migrations VALUES(3,'audit and notices','2026-12-25 09:12:49',1,x'3b212b0be87fa053e9ab37d25d45c3b67965a96ffe6d096f9b9e3d01a0b640fea1fc44c4dee3e0995ef95a954b251205',2535444);
INSERT INTO _sqlx_migrations VALUES(4,'streams','2026-12-25 09:12:49',1,x'2820ac235ea273fbef71bf85f3dbe00e7585d7d7808be3a34256c719023f0e1b92667f3b5d8eb284f402c54ea7c2de1e',1068003);
INSERT INTO _sqlx_migrations VALUES(5,'recycled pods','2026-12-25 09:12:49',1,x'b6dd73a24581796fe2f2ec05fc21c649c4844777fe9c1f2cd3c2f93b8e33a51a53c1bd2860137147c6ae6d5f0e1a60ad',630092);
CREATE TABLE installation (
    one BIGINT PRIMARY KEY CHECK (one = 1),
    id TEXT NOT NULL,
    revision BIGINT NOT NULL
);
INSERT INTO installation VALUES(1,'yorh5wrodcob',22);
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
INSERT INTO sessions VALUES('w7n5hks4gds3','{"format":1,"id":"w7n5hks4gds3","state":"ended","tier":"flight","app":"shop","env":"prod","team":"shop-team","cluster":"prod","namespace":"shop-prod","target":{"name":"api-5648b9455f-66g8h","uid":"2e62f689-bf85-4b77-a4da-c193a5e08ff2","status":"Running","ready":true,"restarts":0,"created_at":"2026-12-25T07:47:03.000Z","version":"1.4.2","controller":{"kind":"ReplicaSet","name":"api-5648b9455f","uid":"dc1c581b-2d23-48ef-b183-5d04cef89f80","template":"5648b9455f"},"containers":[{"name":"app","image":"10.213.0.2:5000/busybox:1","digest":"sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135","stopped":false,"user":1000,"group":1000,"secrets":["api-credentials"],"mounts":[{"volume":"code","path":"/srv","sub_path":null},{"volume":"settings","path":"/etc/shop","sub_path":null},{"volume":"credentials","path":"/etc/credentials","sub_path":null},{"volume":"data","path":"/var/shop","sub_path":null},{"volume":"kube-api-access-xzbbw","path":"/var/run/secrets/kubernetes.io/serviceaccount","sub_path":null}]}],"volumes":[{"name":"code","kind":"config","secrets":[]},{"name":"settings","kind":"config","secrets":[]},{"name":"credentials","kind":"config","secrets":["api-credentials"]},{"name":"data","kind":"scratch","secrets":[]},{"name":"kube-api-access-xzbbw","kind":"token","secrets":[]}],"stage":"started","stuck_in_init":null,"oddity":null,"replicas":{"ready":2,"total":2},"secrets":["api-credentials"],"service_account":"default","privileges":[],"shares_processes":false,"host_processes":false,"host_network":false,"meshed":false,"ephemeral_storage_limit":null,"debug_containers":0,"copy_labels":{},"policy_gaps":[]},"container":"app","replaced_pod":null,"options":{"mode":"copy","hold":true,"process_access":false,"volume_access":true,"recycle_last_pod":false},"minutes":15,"reason":"Checkout answers 502","ticket":"https://tickets.example.test/1","glass_broken":false,"image":"10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed","exposure":[{"warning":false,"text":"A new pod holds only the shell, with the app''s network settings. None of the app''s code runs, and api-5648b9455f-66g8h is not touched."},{"warning":true,"text":"Volume access: code is read-only at /pod-volumes/code. The app has it at /srv."},{"warning":true,"text":"Volume access: settings is read-only at /pod-volumes/settings. The app has it at /etc/shop."},{"warning":true,"text":"Volume access: credentials is read-only at /pod-volumes/credentials, with the Secret api-credentials. The app has it at /etc/credentials."},{"warning":false,"text":"Volume access: data is read-only at /pod-volumes/data. The app has it at /var/shop. In a copy it starts empty; a live session sees the pod''s own."},{"warning":false,"text":"Token and host volumes are never mounted: kube-api-access-xzbbw."}],"requester":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"requested_at":"2026-12-25T09:12:49.609Z","approval":{"by":{"issuer":"http://localhost:8471","subject":"teammate","name":"teammate","email":"teammate@example.com"},"at":"2026-12-25T09:12:49.615Z","note":"Go ahead","keep_pod":false},"deadline":"2026-12-25T09:41:49.631Z","started_at":"2026-12-25T09:12:49.631Z","active_at":"2026-12-25T09:12:50.329Z","extended":true,"ttl_seconds":1800,"hard_deadline":"2026-12-25T09:41:49.631Z","debug":{"pod":"api-5648b9455f-66g8h-debug-w7n5hks4gds3","container":"debug-w7n5hks4gds3"},"ended_at":"2026-12-25T09:12:50.403Z","end_reason":"ended_by_person","end_detail":null,"ended_by":{"issuer":"http://localhost:8471","subject":"teammate","name":"teammate","email":"teammate@example.com"},"cleanup":{"done":true,"notes":[{"at":"2026-12-25T09:12:51.785Z","text":"Deleted the copy api-5648b9455f-66g8h-debug-w7n5hks4gds3."},{"at":"2026-12-25T09:12:51.785Z","text":"Deleted the grant."}],"critical":false,"pod_left":false},"recording":{"sha256":"f090bec2cae93e4e3a7908c75796fa365df08f323487b05cab12b908a8e2777f","bytes":616,"complete":true,"anchor":"anchored","problem":null},"review":null}',1798189969609,'shop','prod','shop-prod','flight','http://localhost:8471#owner','owner@example.com','owner',0,'shop-team','ended','1.4.2','sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135',1798189970403,0,0,NULL);
INSERT INTO sessions VALUES('ehxckt6f4k5i','{"format":1,"id":"ehxckt6f4k5i","state":"ended","tier":"flight","app":"shop","env":"prod","team":"shop-team","cluster":"prod","namespace":"shop-prod","target":{"name":"api-5648b9455f-66g8h","uid":"2e62f689-bf85-4b77-a4da-c193a5e08ff2","status":"Running","ready":true,"restarts":0,"created_at":"2026-12-25T07:47:03.000Z","version":"1.4.2","controller":{"kind":"ReplicaSet","name":"api-5648b9455f","uid":"dc1c581b-2d23-48ef-b183-5d04cef89f80","template":"5648b9455f"},"containers":[{"name":"app","image":"10.213.0.2:5000/busybox:1","digest":"sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135","stopped":false,"user":1000,"group":1000,"secrets":["api-credentials"],"mounts":[{"volume":"code","path":"/srv","sub_path":null},{"volume":"settings","path":"/etc/shop","sub_path":null},{"volume":"credentials","path":"/etc/credentials","sub_path":null},{"volume":"data","path":"/var/shop","sub_path":null},{"volume":"kube-api-access-xzbbw","path":"/var/run/secrets/kubernetes.io/serviceaccount","sub_path":null}]}],"volumes":[{"name":"code","kind":"config","secrets":[]},{"name":"settings","kind":"config","secrets":[]},{"name":"credentials","kind":"config","secrets":["api-credentials"]},{"name":"data","kind":"scratch","secrets":[]},{"name":"kube-api-access-xzbbw","kind":"token","secrets":[]}],"stage":"started","stuck_in_init":null,"oddity":null,"replicas":{"ready":2,"total":2},"secrets":["api-credentials"],"service_account":"default","privileges":[],"shares_processes":false,"host_processes":false,"host_network":false,"meshed":false,"ephemeral_storage_limit":null,"debug_containers":0,"copy_labels":{},"policy_gaps":[]},"container":"app","replaced_pod":null,"options":{"mode":"copy","hold":true,"process_access":false,"volume_access":false,"recycle_last_pod":false},"minutes":15,"reason":"Checkout answers 502","ticket":null,"glass_broken":true,"image":"10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed","exposure":[{"warning":false,"text":"A new pod holds only the shell, with the app''s network settings. None of the app''s code runs, and api-5648b9455f-66g8h is not touched."},{"warning":false,"text":"The shell is not root, and is given none of the app''s files, environment, Secrets or token."}],"requester":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"requested_at":"2026-12-25T09:12:51.827Z","approval":null,"deadline":"2026-12-25T09:27:51.846Z","started_at":"2026-12-25T09:12:51.846Z","active_at":"2026-12-25T09:12:52.405Z","extended":false,"ttl_seconds":1800,"hard_deadline":"2026-12-25T09:41:51.846Z","debug":{"pod":"api-5648b9455f-66g8h-debug-ehxckt6f4k5i","container":"debug-ehxckt6f4k5i"},"ended_at":"2026-12-25T09:12:52.464Z","end_reason":"ended_by_person","end_detail":null,"ended_by":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"cleanup":{"done":true,"notes":[{"at":"2026-12-25T09:12:53.788Z","text":"Deleted the copy api-5648b9455f-66g8h-debug-ehxckt6f4k5i."},{"at":"2026-12-25T09:12:53.788Z","text":"Deleted the grant."}],"critical":false,"pod_left":false},"recording":{"sha256":"4b32e34b02983d3d2b31a571547893ad6d51b8c28f2e9fd7cfe3edf41c95faf1","bytes":598,"complete":true,"anchor":"anchored","problem":null},"review":{"reminded_at":null,"escalated_at":null,"outcome":{"by":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"at":"2026-12-25T09:12:53.886Z","verdict":"justified","note":"Checkout was down"}}}',1798189971827,'shop','prod','shop-prod','flight','http://localhost:8471#admin','admin@example.com','admin',1,'shop-team','ended','1.4.2','sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135',1798189972464,0,0,NULL);
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    url TEXT,
    alive_until BIGINT NOT NULL
);
CREATE TABLE leases (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id),
    replica TEXT NOT NULL,
    epoch BIGINT NOT NULL
);
INSERT INTO leases VALUES('w7n5hks4gds3','rxrfghrm3nqd',1);
INSERT INTO leases VALUES('ehxckt6f4k5i','rxrfghrm3nqd',1);
CREATE TABLE people (
    person_key TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    signed_in_at BIGINT NOT NULL
);
INSERT INTO people VALUES('http://localhost:8471#owner','{"format":1,"person":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"groups":["shop-team"]}',1798189969466);
INSERT INTO people VALUES('http://localhost:8471#teammate','{"format":1,"person":{"issuer":"http://localhost:8471","subject":"teammate","name":"teammate","email":"teammate@example.com"},"groups":["shop-team"]}',1798189969489);
INSERT INTO people VALUES('http://localhost:8471#admin','{"format":1,"person":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"groups":["tower-admins"]}',1798189969508);
CREATE TABLE sign_ins (
    token_sha256 TEXT PRIMARY KEY,
    person_key TEXT NOT NULL REFERENCES people (person_key),
    expires_at BIGINT NOT NULL
);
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
INSERT INTO segments VALUES('w7n5hks4gds3',0,'1f0f9c01c02745976f39ef9e12812b715ca776f1d69add74678f20192a451609','23def080-ea3d-4237-bcbd-ca1eff0b901b',NULL,0,161,0);
INSERT INTO segments VALUES('w7n5hks4gds3',1,'ff3a53be44a6d593ca213e3a628970f2c50213f0672214444438838938f6ab81','811818c9-dd00-429d-a932-8d0f9aa58dc1',NULL,8,616,47825);
INSERT INTO segments VALUES('ehxckt6f4k5i',0,'b9919fe86dfe8f4cdcb3936e90fcb8cda77f4b184b5111d4f4f89403415adbc4','2b39e4e5-0260-4a45-95a5-6a3bbbe63d7d',NULL,0,161,0);
INSERT INTO segments VALUES('ehxckt6f4k5i',1,'0b9fa04e5008962f54ed1de8d52916948c664537b23b1a359d6e9ab07d8d4cd3','109ec94d-7dc4-4b43-ba24-63dc8969bf76',NULL,7,598,38557);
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
INSERT INTO evidence VALUES('w7n5hks4gds3',unistr('{\u000a  "format": "tower-record",\u000a  "version": 1,\u000a  "session": "w7n5hks4gds3",\u000a  "requester": {\u000a    "issuer": "http://localhost:8471",\u000a    "subject": "owner",\u000a    "name": "owner",\u000a    "email": "owner@example.com"\u000a  },\u000a  "reason": "Checkout answers 502",\u000a  "ticket": "https://tickets.example.test/1",\u000a  "tier": "flight",\u000a  "approval": {\u000a    "by": {\u000a      "issuer": "http://localhost:8471",\u000a      "subject": "teammate",\u000a      "name": "teammate",\u000a      "email": "teammate@example.com"\u000a    },\u000a    "at": "2026-12-25T09:12:49.615Z",\u000a    "note": "Go ahead",\u000a    "keep_pod": false\u000a  },\u000a  "glass_broken": false,\u000a  "target": {\u000a    "app": "shop",\u000a    "env": "prod",\u000a    "cluster": "prod",\u000a    "namespace": "shop-prod",\u000a    "pod": "api-5648b9455f-66g8h",\u000a    "pod_uid": "2e62f689-bf85-4b77-a4da-c193a5e08ff2",\u000a    "replaced_pod": null,\u000a    "container": "app",\u000a    "images": [\u000a      {\u000a        "container": "app",\u000a        "image": "10.213.0.2:5000/busybox:1",\u000a        "digest": "sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135"\u000a      }\u000a    ]\u000a  },\u000a  "debug": {\u000a    "pod": "api-5648b9455f-66g8h-debug-w7n5hks4gds3",\u000a    "container": "debug-w7n5hks4gds3",\u000a    "image": "10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed"\u000a  },\u000a  "options": {\u000a    "mode": "copy",\u000a    "hold": true,\u000a    "process_access": false,\u000a    "volume_access": true,\u000a    "recycle_last_pod": false\u000a  },\u000a  "exposure": [\u000a    "A new pod holds only the shell, with the app''s network settings. None of the app''s code runs, and api-5648b9455f-66g8h is not touched.",\u000a    "Volume access: code is read-only at /pod-volumes/code. The app has it at /srv.",\u000a    "Volume access: settings is read-only at /pod-volumes/settings. The app has it at /etc/shop.",\u000a    "Volume access: credentials is read-only at /pod-volumes/credentials, with the Secret api-credentials. The app has it at /etc/credentials.",\u000a    "Volume access: data is read-only at /pod-volumes/data. The app has it at /var/shop. In a copy it starts empty; a live session sees the pod''s own.",\u000a    "Token and host volumes are never mounted: kube-api-access-xzbbw."\u000a  ],\u000a  "minutes": 15,\u000a  "extended": true,\u000a  "requested_at": "2026-12-25T09:12:49.609Z",\u000a  "started_at": "2026-12-25T09:12:49.631Z",\u000a  "ended_at": "2026-12-25T09:12:50.403Z",\u000a  "end_reason": "ended_by_person",\u000a  "end_detail": null,\u000a  "ended_by": {\u000a    "issuer": "http://localhost:8471",\u000a    "subject": "teammate",\u000a    "name": "teammate",\u000a    "email": "teammate@example.com"\u000a  },\u000a  "recording": {\u000a    "sha256": "f090bec2cae93e4e3a7908c75796fa365df08f323487b05cab12b908a8e2777f",\u000a    "bytes": 616,\u000a    "complete": true,\u000a    "version_id": "359a817e-cf76-43e8-84fb-302ebdf3a1aa",\u000a    "segments": 2,\u000a    "last_segment": "ff3a53be44a6d593ca213e3a628970f2c50213f0672214444438838938f6ab81"\u000a  },\u000a  "audit_head": {\u000a    "seq": 6,\u000a    "hash": "24bc56cf5f75c37a0cbce7a2f581d3712d9991f768e96ab83acd9e99b22bc6de"\u000a  }\u000a}\u000a'),unistr('{\u000a  "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",\u000a  "verificationMaterial": {\u000a    "publicKey": {\u000a      "hint": "dvnwYegPDkfa14P7YclX7xo2cXtKzR5hZpwSwdtvlGs="\u000a    },\u000a    "tlogEntries": [\u000a      {\u000a        "logIndex": "721",\u000a        "logId": {\u000a          "keyId": "75XdBZ7j5xr7E5/Rg772hya8fnkEFbUd0ku0xjHe2KA="\u000a        },\u000a        "kindVersion": {\u000a          "kind": "hashedrekord",\u000a          "version": "0.0.2"\u000a        },\u000a        "integratedTime": "0",\u000a        "inclusionProof": {\u000a          "logIndex": "721",\u000a          "rootHash": "jXj2gE2yDbxzKTussjT4eaFyH+KVwCPKImBjLJB4UaE=",\u000a          "treeSize": "722",\u000a          "hashes": [\u000a            "Wn7g/UVSus4qoHFn9CiIO4QcnoU9MHj9hjwJkGz5ULQ=",\u000a            "vcFfZKzavggCquQGsVCOS/6FwIubavlaL1ZqEoDVazg=",\u000a            "puQ4ZBdO0DDVFwu/7ivpkjCZLZIa1Pa2tgO/LtCSeII=",\u000a            "l7F/9mNa/jqjWFzb/vzB3uVQsDCP0vz536TJdZRmVVQ=",\u000a            "IUEkJtDA+PHYEHMpWLptfQlN+5W1y/fQlVpTZdtTRuk="\u000a          ],\u000a          "checkpoint": {\u000a            "envelope": "localhost\\n722\\njXj2gE2yDbxzKTussjT4eaFyH+KVwCPKImBjLJB4UaE=\\n\\n— localhost 75XdBdzHRKwGADPYjpDUs39Br0sUusCQ1yPH/b2jYhM2PHveCIpheoI41g1R2JvOxwO8yNg9KKR8LGt68ByrQZ3t6Qc=\\n"\u000a          }\u000a        },\u000a        "canonicalizedBody": "eyJhcGlWZXJzaW9uIjoiMC4wLjIiLCJraW5kIjoiaGFzaGVkcmVrb3JkIiwic3BlYyI6eyJoYXNoZWRSZWtvcmRWMDAyIjp7ImRhdGEiOnsiYWxnb3JpdGhtIjoiU0hBMl8yNTYiLCJkaWdlc3QiOiJ1bDdHOGkvR0ZFVURFNHJWeEp6VzFjOEhEbndJNFBkZERKbDB4TVAyaTU0PSJ9LCJzaWduYXR1cmUiOnsiY29udGVudCI6Ik1FUUNJSGs5M1d5bS8vZDVLUVdBa0lLSWZLd1ZFbEo5RVVmQUJOd2FOdTlscTRVWkFpQURLUmZMdnVZbmZrSWREQWJKNzhDSHBIWk9qYXNjTFFXK25kSWFFNWNOVlE9PSIsInZlcmlmaWVyIjp7ImtleURldGFpbHMiOiJQS0lYX0VDRFNBX1AyNTZfU0hBXzI1NiIsInB1YmxpY0tleSI6eyJyYXdCeXRlcyI6Ik1Ga3dFd1lIS29aSXpqMENBUVlJS29aSXpqMERBUWNEUWdBRVk2NUhOUDZxVjl5cDR6SGlGaFBjbHlkSisrQTZvbHVvdnRWUWRYRHR1NHkrVjVTKytTM2RPUFc0bk5WTlFQRkJPWFBhblEwWmxGNkRlRDNnNncxbE1BPT0ifX19fX19"\u000a      }\u000a    ]\u000a  },\u000a  "messageSignature": {\u000a    "messageDigest": {\u000a      "algorithm": "SHA2_256",\u000a      "digest": "ul7G8i/GFEUDE4rVxJzW1c8HDnwI4PddDJl0xMP2i54="\u000a    },\u000a    "signature": "MEQCIHk93Wym//d5KQWAkIKIfKwVElJ9EUfABNwaNu9lq4UZAiADKRfLvuYnfkIdDAbJ78CHpHZOjascLQW+ndIaE5cNVQ=="\u000a  }\u000a}\u000a'),'000eb33c-958b-46ff-bb86-ecf6b213badc','7f7384bf-7a7d-45d1-9df4-a6ae92353e71',NULL,1,'rxrfghrm3nqd');
INSERT INTO evidence VALUES('ehxckt6f4k5i',unistr('{\u000a  "format": "tower-record",\u000a  "version": 1,\u000a  "session": "ehxckt6f4k5i",\u000a  "requester": {\u000a    "issuer": "http://localhost:8471",\u000a    "subject": "admin",\u000a    "name": "admin",\u000a    "email": "admin@example.com"\u000a  },\u000a  "reason": "Checkout answers 502",\u000a  "ticket": null,\u000a  "tier": "flight",\u000a  "approval": null,\u000a  "glass_broken": true,\u000a  "target": {\u000a    "app": "shop",\u000a    "env": "prod",\u000a    "cluster": "prod",\u000a    "namespace": "shop-prod",\u000a    "pod": "api-5648b9455f-66g8h",\u000a    "pod_uid": "2e62f689-bf85-4b77-a4da-c193a5e08ff2",\u000a    "replaced_pod": null,\u000a    "container": "app",\u000a    "images": [\u000a      {\u000a        "container": "app",\u000a        "image": "10.213.0.2:5000/busybox:1",\u000a        "digest": "sha256:99667da2f93b45ee040e6437b7e224fa5f0625d92a0e2c1f8eb4035805e74135"\u000a      }\u000a    ]\u000a  },\u000a  "debug": {\u000a    "pod": "api-5648b9455f-66g8h-debug-ehxckt6f4k5i",\u000a    "container": "debug-ehxckt6f4k5i",\u000a    "image": "10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed"\u000a  },\u000a  "options": {\u000a    "mode": "copy",\u000a    "hold": true,\u000a    "process_access": false,\u000a    "volume_access": false,\u000a    "recycle_last_pod": false\u000a  },\u000a  "exposure": [\u000a    "A new pod holds only the shell, with the app''s network settings. None of the app''s code runs, and api-5648b9455f-66g8h is not touched.",\u000a    "The shell is not root, and is given none of the app''s files, environment, Secrets or token."\u000a  ],\u000a  "minutes": 15,\u000a  "extended": false,\u000a  "requested_at": "2026-12-25T09:12:51.827Z",\u000a  "started_at": "2026-12-25T09:12:51.846Z",\u000a  "ended_at": "2026-12-25T09:12:52.464Z",\u000a  "end_reason": "ended_by_person",\u000a  "end_detail": null,\u000a  "ended_by": {\u000a    "issuer": "http://localhost:8471",\u000a    "subject": "admin",\u000a    "name": "admin",\u000a    "email": "admin@example.com"\u000a  },\u000a  "recording": {\u000a    "sha256": "4b32e34b02983d3d2b31a571547893ad6d51b8c28f2e9fd7cfe3edf41c95faf1",\u000a    "bytes": 598,\u000a    "complete": true,\u000a    "version_id": "3ad30b48-76ce-46ca-a0b5-0722d06577a9",\u000a    "segments": 2,\u000a    "last_segment": "0b9fa04e5008962f54ed1de8d52916948c664537b23b1a359d6e9ab07d8d4cd3"\u000a  },\u000a  "audit_head": {\u000a    "seq": 14,\u000a    "hash": "242584a218fe003bf0e5b58a03fd0538d6238f34a696abfa2a8e5b22b273caf8"\u000a  }\u000a}\u000a'),unistr('{\u000a  "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",\u000a  "verificationMaterial": {\u000a    "publicKey": {\u000a      "hint": "dvnwYegPDkfa14P7YclX7xo2cXtKzR5hZpwSwdtvlGs="\u000a    },\u000a    "tlogEntries": [\u000a      {\u000a        "logIndex": "722",\u000a        "logId": {\u000a          "keyId": "75XdBZ7j5xr7E5/Rg772hya8fnkEFbUd0ku0xjHe2KA="\u000a        },\u000a        "kindVersion": {\u000a          "kind": "hashedrekord",\u000a          "version": "0.0.2"\u000a        },\u000a        "integratedTime": "0",\u000a        "inclusionProof": {\u000a          "logIndex": "722",\u000a          "rootHash": "GG6zuAvFYlV96PoQOXLq9cnl4S7HFkY88lmlDTfHqPE=",\u000a          "treeSize": "723",\u000a          "hashes": [\u000a            "lRQQzMhWGWMhLEt23U2XjpYDs+HLBS7ga//hGzhSO4c=",\u000a            "vcFfZKzavggCquQGsVCOS/6FwIubavlaL1ZqEoDVazg=",\u000a            "puQ4ZBdO0DDVFwu/7ivpkjCZLZIa1Pa2tgO/LtCSeII=",\u000a            "l7F/9mNa/jqjWFzb/vzB3uVQsDCP0vz536TJdZRmVVQ=",\u000a            "IUEkJtDA+PHYEHMpWLptfQlN+5W1y/fQlVpTZdtTRuk="\u000a          ],\u000a          "checkpoint": {\u000a            "envelope": "localhost\\n723\\nGG6zuAvFYlV96PoQOXLq9cnl4S7HFkY88lmlDTfHqPE=\\n\\n— localhost 75XdBWvf26S2Nq1YkwNxYbxAok4tKeQxkMp2r7kcardzCQTWcfh6XxDd/1UL69tgyqxgjKS57pVAN02eJcsHgct1XAc=\\n"\u000a          }\u000a        },\u000a        "canonicalizedBody": "eyJhcGlWZXJzaW9uIjoiMC4wLjIiLCJraW5kIjoiaGFzaGVkcmVrb3JkIiwic3BlYyI6eyJoYXNoZWRSZWtvcmRWMDAyIjp7ImRhdGEiOnsiYWxnb3JpdGhtIjoiU0hBMl8yNTYiLCJkaWdlc3QiOiJBVjBHMnVJRGRkQ3ZWNkU3VWxDaXFBZEs4TzhMV3VLYmlrdDBjR29vTFVFPSJ9LCJzaWduYXR1cmUiOnsiY29udGVudCI6Ik1FVUNJUUNvanZnKzF4Rm93Q2RhV3F0cm9YaFdIL3JnbHh0RlJxRk5nUnFWbW5YVStnSWdENmdtNUhHOVlFZW5oS1JlWnBJd3FRRHBraE5ZSGZjb3FjcldsNklKcnpZPSIsInZlcmlmaWVyIjp7ImtleURldGFpbHMiOiJQS0lYX0VDRFNBX1AyNTZfU0hBXzI1NiIsInB1YmxpY0tleSI6eyJyYXdCeXRlcyI6Ik1Ga3dFd1lIS29aSXpqMENBUVlJS29aSXpqMERBUWNEUWdBRVk2NUhOUDZxVjl5cDR6SGlGaFBjbHlkSisrQTZvbHVvdnRWUWRYRHR1NHkrVjVTKytTM2RPUFc0bk5WTlFQRkJPWFBhblEwWmxGNkRlRDNnNncxbE1BPT0ifX19fX19"\u000a      }\u000a    ]\u000a  },\u000a  "messageSignature": {\u000a    "messageDigest": {\u000a      "algorithm": "SHA2_256",\u000a      "digest": "AV0G2uIDddCvV6E7UlCiqAdK8O8LWuKbikt0cGooLUE="\u000a    },\u000a    "signature": "MEUCIQCojvg+1xFowCdaWqtroXhWH/rglxtFRqFNgRqVmnXU+gIgD6gm5HG9YEenhKReZpIwqQDpkhNYHfcoqcrWl6IJrzY="\u000a  }\u000a}\u000a'),'b30dde20-b159-4cf9-8f76-75194ecbd680','9eae83d4-6c96-485d-a841-be7a05d0d224',NULL,1,'rxrfghrm3nqd');
CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    session_id TEXT,
    app TEXT,
    -- 0 for plays, downloads and refusals, of which a session can have any number.
    is_step BIGINT NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO audit VALUES(1,'w7n5hks4gds3','shop',1,'{"format":1,"seq":1,"at":"2026-12-25T09:12:49.610Z","action":"session.requested","severity":"info","by":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"session":"w7n5hks4gds3","app":"shop","summary":"owner requested access to shop in prod","note":"Checkout answers 502","details":{"cluster":"prod","container":"app","debug_image":"10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed","hold":"true","minutes":"15","mode":"copy","namespace":"shop-prod","pod":"api-5648b9455f-66g8h","pod_uid":"2e62f689-bf85-4b77-a4da-c193a5e08ff2","process_access":"false","ticket":"https://tickets.example.test/1","tier":"flight","volume_access":"true"},"previous":"0000000000000000000000000000000000000000000000000000000000000000","hash":"99aa4ebd965792cc8ae97f3852fad9dcd7bde16346685d34fd75dad70161ad6d"}');
INSERT INTO audit VALUES(2,'w7n5hks4gds3','shop',1,'{"format":1,"seq":2,"at":"2026-12-25T09:12:49.615Z","action":"session.approved","severity":"info","by":{"issuer":"http://localhost:8471","subject":"teammate","name":"teammate","email":"teammate@example.com"},"session":"w7n5hks4gds3","app":"shop","summary":"teammate approved the request","note":"Go ahead","details":{"keep_pod":"false"},"previous":"99aa4ebd965792cc8ae97f3852fad9dcd7bde16346685d34fd75dad70161ad6d","hash":"ee86cff9baa36d381a0386e8cce5012ae6568c03a3e2e51635c73715f147d553"}');
INSERT INTO audit VALUES(3,'w7n5hks4gds3','shop',1,'{"format":1,"seq":3,"at":"2026-12-25T09:12:49.632Z","action":"session.starting","severity":"info","by":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"session":"w7n5hks4gds3","app":"shop","summary":"owner started the session","note":null,"details":{"cluster":"prod","container":"app","namespace":"shop-prod","pod":"api-5648b9455f-66g8h","pod_uid":"2e62f689-bf85-4b77-a4da-c193a5e08ff2"},"previous":"ee86cff9baa36d381a0386e8cce5012ae6568c03a3e2e51635c73715f147d553","hash":"a46cb057444bdf527b3bef0e03064a9dd324d757a4376370da33ced03de89466"}');
INSERT INTO audit VALUES(4,'w7n5hks4gds3','shop',1,'{"format":1,"seq":4,"at":"2026-12-25T09:12:50.330Z","action":"session.active","severity":"info","by":null,"session":"w7n5hks4gds3","app":"shop","summary":"The shell opened","note":null,"details":{},"previous":"a46cb057444bdf527b3bef0e03064a9dd324d757a4376370da33ced03de89466","hash":"3b94d72646da3484b61e669fa7ba870d7a68d92672496d2136936e2a44046cb4"}');
INSERT INTO audit VALUES(5,'w7n5hks4gds3','shop',1,'{"format":1,"seq":5,"at":"2026-12-25T09:12:50.399Z","action":"session.extended","severity":"info","by":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"session":"w7n5hks4gds3","app":"shop","summary":"owner extended the session","note":null,"details":{"until":"2026-12-25T09:41:49.631Z"},"previous":"3b94d72646da3484b61e669fa7ba870d7a68d92672496d2136936e2a44046cb4","hash":"d3f640ce90f974e149b075e0f044e3695c5dc2d0e90609fb5739e8d52ad6269d"}');
INSERT INTO audit VALUES(6,'w7n5hks4gds3','shop',1,'{"format":1,"seq":6,"at":"2026-12-25T09:12:50.403Z","action":"session.ended","severity":"info","by":{"issuer":"http://localhost:8471","subject":"teammate","name":"teammate","email":"teammate@example.com"},"session":"w7n5hks4gds3","app":"shop","summary":"teammate ended the session","note":null,"details":{"end_reason":"ended_by_person"},"previous":"d3f640ce90f974e149b075e0f044e3695c5dc2d0e90609fb5739e8d52ad6269d","hash":"24bc56cf5f75c37a0cbce7a2f581d3712d9991f768e96ab83acd9e99b22bc6de"}');
INSERT INTO audit VALUES(7,'w7n5hks4gds3','shop',1,'{"format":1,"seq":7,"at":"2026-12-25T09:12:50.442Z","action":"evidence.sealed","severity":"info","by":null,"session":"w7n5hks4gds3","app":"shop","summary":"The recording was sealed","note":null,"details":{"cast_sha256":"f090bec2cae93e4e3a7908c75796fa365df08f323487b05cab12b908a8e2777f","record_sha256":"ba5ec6f22fc6144503138ad5c49cd6d5cf070e7c08e0f75d0c9974c4c3f68b9e"},"previous":"24bc56cf5f75c37a0cbce7a2f581d3712d9991f768e96ab83acd9e99b22bc6de","hash":"8291b02d8d3b704cb1cae574727a3e4708aef665c22b92249fb4f704e67ece92"}');
INSERT INTO audit VALUES(8,'w7n5hks4gds3','shop',1,'{"format":1,"seq":8,"at":"2026-12-25T09:12:50.495Z","action":"evidence.anchored","severity":"info","by":null,"session":"w7n5hks4gds3","app":"shop","summary":"The record was anchored in the transparency log","note":null,"details":{"log_index":"721"},"previous":"8291b02d8d3b704cb1cae574727a3e4708aef665c22b92249fb4f704e67ece92","hash":"51e66abe73279451cbb97df6007fd96033b70b68fd6073637471fb1211975b45"}');
INSERT INTO audit VALUES(9,'w7n5hks4gds3','shop',1,'{"format":1,"seq":9,"at":"2026-12-25T09:12:51.785Z","action":"session.cleaned_up","severity":"info","by":null,"session":"w7n5hks4gds3","app":"shop","summary":"The cleanup finished","note":null,"details":{},"previous":"51e66abe73279451cbb97df6007fd96033b70b68fd6073637471fb1211975b45","hash":"223e882a8338a6bd1b81a3e224998f119d5298655349ea688d6ff6a1630146c2"}');
INSERT INTO audit VALUES(10,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":10,"at":"2026-12-25T09:12:51.828Z","action":"session.glass_broken","severity":"critical","by":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"session":"ehxckt6f4k5i","app":"shop","summary":"admin broke the glass on shop in prod","note":"Checkout answers 502","details":{"cluster":"prod","container":"app","debug_image":"10.213.0.2:5000/debug@sha256:527fb1d9041124a76691c55c79dd941d6c9ce6a59c5efc98837f49ee732b05ed","hold":"true","minutes":"15","mode":"copy","namespace":"shop-prod","pod":"api-5648b9455f-66g8h","pod_uid":"","process_access":"false","tier":"flight","volume_access":"false"},"previous":"223e882a8338a6bd1b81a3e224998f119d5298655349ea688d6ff6a1630146c2","hash":"c7e62a75833e9e787c46c2980c1ff55ac36701569a7ffb5f2e991c17d7251181"}');
INSERT INTO audit VALUES(11,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":11,"at":"2026-12-25T09:12:51.846Z","action":"session.starting","severity":"info","by":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"session":"ehxckt6f4k5i","app":"shop","summary":"admin started the session","note":null,"details":{"cluster":"prod","container":"app","namespace":"shop-prod","pod":"api-5648b9455f-66g8h","pod_uid":"2e62f689-bf85-4b77-a4da-c193a5e08ff2"},"previous":"c7e62a75833e9e787c46c2980c1ff55ac36701569a7ffb5f2e991c17d7251181","hash":"74a89d38d3c57f1c5a0a9dd127f3a14222f6d68d4a7dc428b784f6d08f436886"}');
INSERT INTO audit VALUES(12,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":12,"at":"2026-12-25T09:12:52.405Z","action":"session.active","severity":"info","by":null,"session":"ehxckt6f4k5i","app":"shop","summary":"The shell opened","note":null,"details":{},"previous":"74a89d38d3c57f1c5a0a9dd127f3a14222f6d68d4a7dc428b784f6d08f436886","hash":"01f7a1d01327c0b87f585e62f40c05c8e141c45a1d854301197cb29dc1971b6c"}');
INSERT INTO audit VALUES(13,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":13,"at":"2026-12-25T09:12:52.464Z","action":"session.ended","severity":"info","by":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"session":"ehxckt6f4k5i","app":"shop","summary":"admin ended the session","note":null,"details":{"end_reason":"ended_by_person"},"previous":"01f7a1d01327c0b87f585e62f40c05c8e141c45a1d854301197cb29dc1971b6c","hash":"350dd1da37c1f2d3b873ff4486b34e19e84698dd4d24faa79d5da8dbc8f073dc"}');
INSERT INTO audit VALUES(14,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":14,"at":"2026-12-25T09:12:52.464Z","action":"session.review_due","severity":"info","by":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"session":"ehxckt6f4k5i","app":"shop","summary":"The session is ready for its review","note":null,"details":{},"previous":"350dd1da37c1f2d3b873ff4486b34e19e84698dd4d24faa79d5da8dbc8f073dc","hash":"242584a218fe003bf0e5b58a03fd0538d6238f34a696abfa2a8e5b22b273caf8"}');
INSERT INTO audit VALUES(15,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":15,"at":"2026-12-25T09:12:52.520Z","action":"evidence.sealed","severity":"info","by":null,"session":"ehxckt6f4k5i","app":"shop","summary":"The recording was sealed","note":null,"details":{"cast_sha256":"4b32e34b02983d3d2b31a571547893ad6d51b8c28f2e9fd7cfe3edf41c95faf1","record_sha256":"015d06dae20375d0af57a13b5250a2a8074af0ef0b5ae29b8a4b74706a282d41"},"previous":"242584a218fe003bf0e5b58a03fd0538d6238f34a696abfa2a8e5b22b273caf8","hash":"ffca6b3eaaa082f1236e05298f1c33cac135e7332b710287d0c32cdbb932ea96"}');
INSERT INTO audit VALUES(16,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":16,"at":"2026-12-25T09:12:52.543Z","action":"evidence.anchored","severity":"info","by":null,"session":"ehxckt6f4k5i","app":"shop","summary":"The record was anchored in the transparency log","note":null,"details":{"log_index":"722"},"previous":"ffca6b3eaaa082f1236e05298f1c33cac135e7332b710287d0c32cdbb932ea96","hash":"5e12cc0259f796b6530e86ddad8711427859006c5398f9b2761e115812e8a0bf"}');
INSERT INTO audit VALUES(17,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":17,"at":"2026-12-25T09:12:53.788Z","action":"session.cleaned_up","severity":"info","by":null,"session":"ehxckt6f4k5i","app":"shop","summary":"The cleanup finished","note":null,"details":{},"previous":"5e12cc0259f796b6530e86ddad8711427859006c5398f9b2761e115812e8a0bf","hash":"fef948ef79abacffc1707abc5d86c51f58e4a2d7afc4062d4975174c6c33f34d"}');
INSERT INTO audit VALUES(18,'ehxckt6f4k5i','shop',1,'{"format":1,"seq":18,"at":"2026-12-25T09:12:53.886Z","action":"session.reviewed","severity":"info","by":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"session":"ehxckt6f4k5i","app":"shop","summary":"owner reviewed the session: justified","note":"Checkout was down","details":{"verdict":"justified"},"previous":"fef948ef79abacffc1707abc5d86c51f58e4a2d7afc4062d4975174c6c33f34d","hash":"93d6d4f65321cb3c34d1e0b7ef66fd4cd25ef77ad2dd142ffb1e887cdb2ca00f"}');
CREATE TABLE notices (
    id BIGINT PRIMARY KEY,
    body TEXT NOT NULL
);
INSERT INTO notices VALUES(1,'{"format":1,"notice":{"kind":"approval_needed","severity":"warning","at":"2026-12-25T09:12:49.609Z","session":"w7n5hks4gds3","app":"shop","env":"prod","title":"owner needs approval for shop in prod","body":"A held copy of api-5648b9455f-66g8h for 15 minutes, with volume access. The request expires in 30 minutes.","quote":"Checkout answers 502","path":"/sessions/w7n5hks4gds3"},"audience":{"everyone":false,"team":"shop-team","roles":["admin"],"person":null,"except":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"}}}');
INSERT INTO notices VALUES(2,'{"format":1,"notice":{"kind":"approved","severity":"info","at":"2026-12-25T09:12:49.615Z","session":"w7n5hks4gds3","app":"shop","env":"prod","title":"teammate approved owner''s request for shop in prod","body":"The approval lapses unless the session is started within 10 minutes.","quote":"Go ahead","path":"/sessions/w7n5hks4gds3"},"audience":{"everyone":false,"team":null,"roles":[],"person":{"issuer":"http://localhost:8471","subject":"owner","name":"owner","email":"owner@example.com"},"except":null}}');
INSERT INTO notices VALUES(3,'{"format":1,"notice":{"kind":"glass_broken","severity":"critical","at":"2026-12-25T09:12:51.827Z","session":"ehxckt6f4k5i","app":"shop","env":"prod","title":"admin broke the glass on shop in prod","body":"A held copy of api-5648b9455f-66g8h for 15 minutes, without approval. Someone else has to review it afterwards.","quote":"Checkout answers 502","path":"/sessions/ehxckt6f4k5i"},"audience":{"everyone":true,"team":null,"roles":[],"person":null,"except":null}}');
INSERT INTO notices VALUES(4,'{"format":1,"notice":{"kind":"review_due","severity":"info","at":"2026-12-25T09:12:52.464Z","session":"ehxckt6f4k5i","app":"shop","env":"prod","title":"Review due: admin broke the glass on shop in prod","body":"The session has ended. Someone else has to say whether it was justified.","quote":"Checkout answers 502","path":"/sessions/ehxckt6f4k5i"},"audience":{"everyone":false,"team":"shop-team","roles":[],"person":null,"except":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"}}}');
INSERT INTO notices VALUES(5,'{"format":1,"notice":{"kind":"reviewed","severity":"info","at":"2026-12-25T09:12:53.886Z","session":"ehxckt6f4k5i","app":"shop","env":"prod","title":"owner reviewed admin''s session on shop in prod","body":"Breaking the glass was justified.","quote":"Checkout was down","path":"/sessions/ehxckt6f4k5i"},"audience":{"everyone":false,"team":"shop-team","roles":[],"person":{"issuer":"http://localhost:8471","subject":"admin","name":"admin","email":"admin@example.com"},"except":null}}');
CREATE TABLE notice_addresses (
    address TEXT NOT NULL,
    noticed_at BIGINT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    PRIMARY KEY (address, noticed_at, notice_id)
);
INSERT INTO notice_addresses VALUES('team:shop-team',1798189969609,1);
INSERT INTO notice_addresses VALUES('role:admin',1798189969609,1);
INSERT INTO notice_addresses VALUES('person:http://localhost:8471#owner',1798189969615,2);
INSERT INTO notice_addresses VALUES('everyone',1798189971827,3);
INSERT INTO notice_addresses VALUES('team:shop-team',1798189972464,4);
INSERT INTO notice_addresses VALUES('team:shop-team',1798189973886,5);
INSERT INTO notice_addresses VALUES('person:http://localhost:8471#admin',1798189973886,5);
CREATE TABLE notices_read (
    person_key TEXT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    PRIMARY KEY (person_key, notice_id)
);
CREATE TABLE outbox (
    channel TEXT NOT NULL,
    notice_id BIGINT NOT NULL REFERENCES notices (id),
    session_id TEXT NOT NULL,
    critical BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (channel, notice_id)
);
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    tried_at BIGINT NOT NULL,
    problem TEXT,
    paused_until BIGINT NOT NULL
);
CREATE TABLE catalog_copy (
    url_sha256 TEXT PRIMARY KEY,
    read_at BIGINT NOT NULL,
    entities TEXT NOT NULL
);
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
CREATE TABLE recycled_pods (
    cluster TEXT NOT NULL,
    uid TEXT NOT NULL,
    namespace TEXT NOT NULL,
    decided_at BIGINT NOT NULL,
    PRIMARY KEY (cluster, uid)
);
CREATE INDEX sessions_in_progress ON sessions (created_at) WHERE in_progress = 1;
CREATE INDEX sessions_to_review ON sessions (created_at) WHERE review_due = 1;
CREATE INDEX sessions_by_timer ON sessions (next_timer) WHERE next_timer IS NOT NULL;
CREATE INDEX sessions_by_environment ON sessions (cluster, namespace, created_at);
CREATE INDEX evidence_to_anchor ON evidence (anchor_due_at) WHERE anchor_due_at IS NOT NULL;
CREATE INDEX audit_by_session ON audit (session_id, is_step, seq);
CREATE INDEX audit_by_app ON audit (app, is_step, seq);
CREATE INDEX history_by_time ON sessions (created_at, id);
CREATE INDEX history_by_app ON sessions (app, created_at, id, team, tier);
CREATE INDEX history_by_team ON sessions (team, created_at, id, tier);
CREATE INDEX history_by_tier ON sessions (tier, created_at, id);
CREATE INDEX history_by_state ON sessions (state, created_at, id);
CREATE INDEX history_by_glass ON sessions (glass_broken, created_at, id, app, team, tier);
CREATE INDEX history_by_key ON sessions (requester_key, created_at, id, app, tier);
CREATE INDEX history_by_email ON sessions (requester_email, created_at, id, app, team, tier);
CREATE INDEX history_by_name ON sessions (requester_name, created_at, id, app, team, tier);
COMMIT;
