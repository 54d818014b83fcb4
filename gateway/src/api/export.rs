//! Streams every session that a search finds, a page at a time.

use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};
use tower_shared::{
    audit::{Draft, Severity},
    history::{CSV_COLUMNS, Filter, Format, HistoryPage, MAX_PAGE_SESSIONS, csv_cells},
    session::Session,
};

use super::{auth::SignedIn, extract::Query, problem::Problem};
use crate::{app::App, sessions::history};

/// All the sessions that the filter finds and the caller may see, as CSV or as a JSON array. Each call is audited.
#[utoipa::path(get, path = "/api/v1/history/export", params(Filter),
    responses((status = 200, content((String = "text/csv"), (Vec<Session> = "application/json")))))]
pub(super) async fn export_sessions(
    State(app): State<App>,
    SignedIn(actor): SignedIn,
    Query(filter): Query<Filter>,
) -> Result<Response, Problem> {
    let format = filter.format.unwrap_or_default();
    let filter = Filter { cursor: None, limit: Some(MAX_PAGE_SESSIONS), ..filter };
    // Read before the status is sent, so that a bad filter gets its own.
    let first = history::page(&app, &actor, &filter).await?;
    let draft = Draft::new("access.exported", Severity::Info, format!("{} exported the history", actor.person.name));
    app.db.audit(draft.by(&actor.person).detail("filter", filter.describe())).await?;

    let later = stream::try_unfold(first.next_cursor.clone(), move |cursor| {
        let (app, actor, filter) = (app.clone(), actor.clone(), Filter { cursor, ..filter.clone() });
        async move {
            if filter.cursor.is_none() {
                return Ok::<_, Problem>(None);
            }
            let HistoryPage { sessions, next_cursor } = history::page(&app, &actor, &filter).await?;
            Ok(Some((sessions, next_cursor)))
        }
    });
    let pages = stream::iter([Ok(first.sessions)]).chain(later).try_filter(|page| std::future::ready(!page.is_empty()));
    let piece = |text: String| stream::iter([Ok(text.into_bytes())]);
    // A failure after this point breaks the connection off, so a part never passes for the whole.
    let (media_type, extension, body) = match format {
        Format::Csv => {
            // Without the byte order mark, Excel does not read the file as UTF-8.
            let heading = format!("\u{feff}{}\r\n", CSV_COLUMNS.map(|(name, _)| name).join(","));
            let rows = pages.map(|page| csv_rows(&page?).map_err(Problem::internal));
            ("text/csv; charset=utf-8", "csv", Body::from_stream(piece(heading).chain(rows)))
        }
        Format::Json => {
            let items = pages.enumerate().map(|(number, page)| json_items(&page?, number == 0));
            ("application/json", "json", Body::from_stream(piece("[".into()).chain(items).chain(piece("\n]\n".into()))))
        }
    };
    let disposition = format!("attachment; filename=\"tower-history.{extension}\"");
    Ok(([(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, &disposition)], body).into_response())
}

fn csv_rows(sessions: &[Session]) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for session in sessions {
        writer.write_record(csv_cells(session))?;
    }
    Ok(writer.into_inner()?)
}

fn json_items(sessions: &[Session], first: bool) -> Result<Vec<u8>, Problem> {
    let items = sessions.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>().map_err(Problem::internal)?;
    Ok(format!("{}\n{}", if first { "" } else { "," }, items.join(",\n")).into_bytes())
}
