import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";

const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript" };

/**
 * Serves a peer's page on loopback.
 * @param {Record<string, string | {type: string, body: string | Buffer}>} pages by path; a string names a file
 */
export async function servePages(pages) {
  const server = createServer((request, response) => {
    const page = pages[new URL(request.url, "http://localhost").pathname];
    if (!page) return void response.writeHead(404).end();
    const { type, body } = typeof page === "string" ? { type: TYPES[extname(page)], body: readFileSync(page) } : page;
    response.writeHead(200, { "content-type": type ?? "application/octet-stream" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://localhost:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
