// Fills a database with copies of one recorded session, behind the gateway's back.
import { psql, sqlite } from "./database.js";

/** So that no statement outlasts its timeout on a busy machine. */
const COPIES_AT_ONCE = 5000;

/**
 * Copies a sealed session and its commands, each copy a minute older than the one before.
 * @param {import("./gateway.js").Gateway} gateway on SQLite or PostgreSQL
 * @param {string} id
 * @param {number} count
 * @param {Record<string, string>} [words] for a word of the commands, the SQL for its stand-in in copy number `n`
 */
export async function copyRecordedSession(gateway, id, count, words = {}) {
  const postgres = gateway.config.database?.startsWith("postgres");
  /** @type {(text: string) => Promise<string>} */
  const sql = (text) => (postgres ? psql(gateway.config.database, text) : sqlite(gateway, text));
  const [copy, batch] = ["'copy' || (10000000 + n)", "10000000 + n"];
  /** @type {(text: string) => string} */
  const varied = (text) =>
    Object.entries(words).reduce((inner, [old, by]) => `replace(${inner}, '${old}', ${by})`, text);

  const listed = postgres
    ? "SELECT column_name FROM information_schema.columns WHERE table_name = 'sessions'"
    : "SELECT name FROM pragma_table_info('sessions')";
  const columns = (await sql(listed)).split("\n");
  /** @type {Record<string, string>} */
  const changed = {
    id: copy,
    body: `replace(body, '${id}', ${copy})`,
    created_at: "created_at - CAST(n AS BIGINT) * 60000",
  };
  const wordStart = postgres ? "chr(1)" : "char(1)";
  const text = await sql(`SELECT replace(folded, ${wordStart}, ' ') FROM command_batches WHERE session_id = '${id}'`);
  const indexed = varied(`'${[...new Set(text.match(/[a-z0-9]+/g))].join(" ")}'`);

  for (let first = 1; first <= count; first += COPIES_AT_ONCE) {
    const last = Math.min(count, first + COPIES_AT_ONCE - 1);
    const numbers = `WITH RECURSIVE numbers (n) AS (SELECT ${first} UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})`;
    await sql(`
      ${numbers} INSERT INTO sessions (${columns})
        SELECT ${columns.map((column) => changed[column] ?? column)} FROM sessions, numbers WHERE id = '${id}';
      ${numbers} INSERT INTO command_batches (id, session_id, ordinal, folded, body)
        SELECT ${batch}, ${copy}, 0, ${varied("folded")}, ${varied("body")} FROM command_batches, numbers
        WHERE session_id = '${id}' AND ordinal = 0;
      ${numbers} INSERT INTO command_words (rowid, words)
        SELECT ${batch}, ${postgres ? `array_to_tsvector(string_to_array(${indexed}, ' '))` : indexed} FROM numbers`);
  }
  // PostgreSQL would gather its statistics by itself within a minute.
  if (postgres) await sql("ANALYZE");
}
