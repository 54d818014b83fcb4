//! Every public path of release 0.1.0 still compiles.

#![allow(deprecated, unused_imports)]

mod access {
    use tower_shared::access::{Action, may, may_request, may_see_app, sees_everything};
}
mod api {
    use tower_shared::api::{
        ActionBody, AppSummary, Banner, Changed, Environment, EnvironmentDetail, Me, ProblemDetails, Queue, SessionView,
    };
}
mod audit {
    use tower_shared::audit::{
        Access, Activity, AuditPage, BadHead, Break, Draft, Entry, FORMAT, Head, Severity, Timeline, Verifier,
    };
}
mod cast_reader {
    use tower_shared::cast::reader::{Entry, Fault, Listener, MAX_LINE_BYTES, Reader, Unreadable};
}
mod cast_writer {
    use tower_shared::cast::writer::{WholeCharacters, input, output, output_of, resize};
}
mod catalog {
    use tower_shared::catalog::{BadEntity, BadReference, Component, Directory, Entity, EntityRef, User};
}
mod ending {
    use tower_shared::ending::Ending;
}
mod event {
    use tower_shared::event::{Event, EventKind};
}
mod evidence {
    use tower_shared::evidence::{
        BUNDLE_FILE, Bundle, CAST_FILE, Check, CheckKind, Digest, DocumentError, Evidence, Hasher, KeyError, Lock,
        MAX_DOCUMENT_BYTES, Outcome, Proof, RECORD_FILE, Record, Report, Signed, SignerKey, Standing, Trust,
        TrustedLog, TrustedRoot, verify,
    };
}
mod evidence_bundle {
    use tower_shared::evidence::bundle::{
        Base64, Bundle, Envelope, InclusionPromise, InclusionProof, KeyHint, KindVersion, LogEntry, LogId,
        MessageDigest, MessageSignature, SHA2_256, Uint64, VerificationMaterial,
    };
}
mod evidence_record {
    use tower_shared::evidence::record::{DebugContainer, Image, Record, Recording, Target};
}
mod evidence_segment {
    use tower_shared::evidence::segment::{Link, cast_header, last_lines, lines_of};
}
mod evidence_archive {
    use tower_shared::evidence::archive::{ArchiveError, Unpacked, Unpacker, Wrapping, wrap};
}
mod evidence_log {
    use tower_shared::evidence::log::{
        KIND, LogError, V1_ENTRY_VERSION, check_body, check_checkpoint, check_inclusion,
    };
}
mod exposure {
    use tower_shared::exposure::{DEBUG_USER, Statement, admit, describe, output_cap};
}
mod health {
    use tower_shared::health::{Diagnosis, Finding, Level, Report, some_of};
}
mod health_backstop {
    use tower_shared::health::backstop::{Backstop, KYVERNO_SELECTOR, REAPER_SELECTOR, diagnose};
}
mod health_policies {
    use tower_shared::health::policies::{
        Expected, Installed, NAMES, SIGNATURE, diagnose, diagnose_exemptions, diagnose_signature, object_names,
    };
}
mod health_proof {
    use tower_shared::health::proof::{Unproven, diagnose, judge, self_approved_grant};
}
mod health_rights {
    use tower_shared::health::rights::{
        NEEDED, NEVER, OF_KYVERNO, OF_THE_REAPER, ONLY_BY_GRANT, Right, diagnose_excess, diagnose_missing,
    };
}
mod health_store {
    use tower_shared::health::store::{diagnose_anchors, diagnose_lock};
}
mod history {
    use tower_shared::history::{
        CSV_COLUMNS, Condition, Cursor, Filter, Format, HistoryPage, MAX_PAGE_SESSIONS, Release, Releases, Search,
        csv_cells,
    };
}
mod lifecycle {
    use tower_shared::lifecycle::{
        Opening, Step, apply, check, check_room, check_sealed, check_target, choose_target, next_timer, open,
    };
}
mod limits {
    use tower_shared::limits::{
        EXTENSION_MINUTES, LENGTHS_IN_MINUTES, MAX_OPEN_PER_PERSON, MAX_RECORDING_BYTES, MAX_TEXT_CHARS, Times,
    };
}
mod names {
    use tower_shared::names::{
        COPY_LABEL, COPY_ROLE, GRANT_PREFIX, INSTALLATION_LABEL, KEY_PREFIX, LIVE_ROLE, NO_TOKEN_VOLUME,
        PROCESS_ACCESS_ANNOTATION, SESSION_LABEL, SHELL_COMMAND, TMP_VOLUME, TOKEN_PATH, TTL_LABEL, container, copy,
        debug_target, grant, is_reserved, role, volume_path,
    };
}
mod notice {
    use tower_shared::notice::{
        Audience, FORMAT, INBOX_DAYS, INBOX_ITEMS, Inbox, InboxItem, MarkRead, Notice, NoticeKind, Role,
    };
}
mod notice_retry {
    use tower_shared::notice::retry::{is_stale, next_try, pause_until};
}
mod person {
    use tower_shared::person::{Actor, Person, RoleGroups};
}
mod plan {
    use tower_shared::plan::{
        Claimants, Footprint, Issuer, Shell, Surroundings, argo_application, check_admitted, cleanup_grant, copy,
        ending, ephemeral_container, facts, grant, is_debug_pod, needs_claimants, orphan_grant, shell, why_waiting,
    };
}
mod playback {
    use tower_shared::playback::{Clock, Playback};
}
mod playback_message {
    use tower_shared::playback::message::{Frame, Hit, Item, MAX_LISTED, Place, Progress, Reply, Request};
}
mod pod {
    use tower_shared::pod::{
        ContainerFacts, Controller, GapKind, Mount, Oddity, PodFacts, PolicyGap, Replicas, Stage, VolumeFacts,
        VolumeKind,
    };
}
mod queue {
    use tower_shared::queue::{for_actor, view};
}
mod recycle {
    use tower_shared::recycle::{Fate, fate};
}
mod refusal {
    use tower_shared::refusal::Refusal;
}
mod request {
    use tower_shared::request::{Mode, Options, Request, check_name, text};
}
mod session {
    use tower_shared::session::{
        Anchor, Approval, Cleanup, CleanupNote, DebugTarget, EndReason, FORMAT, Recording, Review, ReviewOutcome,
        Session, State, Verdict,
    };
}
mod sign_in {
    use tower_shared::sign_in::{fill_in, local_path, read_claims};
}
mod terminal {
    use tower_shared::terminal::{
        Audience, Checkpoint, Frame, FromBrowser, FromGateway, LinkState, MAX_FRAME_BYTES, MAX_WAITING_INPUT,
        MAX_WATCHERS, OUTPUT_WINDOW, PROTOCOL, Role, Size, Status, TICKET_PREFIX, TICKET_SECONDS, Tail, Ticket, Viewer,
        Vigil, WATCHER_WINDOW,
    };
}
mod tier {
    use tower_shared::tier::Tier;
}
mod time {
    use tower_shared::time::{NotATime, Time};
}
mod ttl {
    use tower_shared::ttl::{copy_expiry, grant_expiry};
}
mod wire {
    use tower_shared::wire::{
        Command, Driver, Event, EventKind, Exit, GatewayEnd, Health, Heard, INPUT_WINDOW, JOURNAL_CAPACITY, Line,
        LineReader, MAX_DRAIN, MAX_INPUT_CHUNK, MAX_REPORT_WEIGHT, PATIENCE_SECONDS, PrivateKey, PublicKey, Report,
        Resume, Settings, SettingsError, SupervisorEnd, TooMuchInput, WireError, Wishes, generate_keys,
    };
}

#[test]
fn old_names_of_variants_still_match() {
    use tower_shared::recycle::Fate::Waived;
    use tower_shared::wire::{Heard, Line};

    assert!(matches!(Line::parse(b"T1 K"), Some(Line::Knock)));
    assert!(matches!(Heard::HandshakeRequest, Heard::Knock));
    assert!(Waived.reason_to_keep().is_some());
}
