import { once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

export const TOKEN = "token-0123456789abcdef";
export const iso = (at) => new Date(at).toISOString().replace(/\.\d+/, "");

/**
 * What all stand-ins share: a loopback server that can be down, limit us, or lose an answer. `answer` returns
 * `{ status, headers, body, wrote }`. If it throws, we have broken the service's rules, and the test fails.
 */
export async function startService(answer, limitedAnswer, onSocket) {
  const faults = [];
  const state = { down: false, losing: 0, limitedUntil: 0, limitFor: 0, instead: undefined };
  const server = createServer(async (request, response) => {
    const raw = await readBody(request).catch(() => undefined);
    if (raw === undefined) return;
    const url = new URL(request.url, service.url);
    const { method, headers } = request;
    const body = await parseBody(raw, headers["content-type"] ?? "");
    let reply;
    try {
      reply = state.down
        ? { status: 503, body: { message: "Unavailable" } }
        : (state.instead?.({ method, url }) ??
          limited(url) ??
          answer({ method, url, query: Object.fromEntries(url.searchParams), headers, body }));
    } catch (error) {
      faults.push(`${method} ${url.pathname}: ${error.message}`);
      reply = { status: 500 };
    }
    service.requests.push({ method, path: url.pathname, status: reply.status ?? 200 });
    if (reply.wrote && state.losing-- > 0) reply = { status: 502, body: { message: "Bad gateway" } };
    const isText = typeof reply.body === "string" || Buffer.isBuffer(reply.body);
    const type = isText ? "text/plain" : "application/json";
    response.writeHead(reply.status ?? 200, {
      "content-type": type,
      date: new Date(Date.now()).toUTCString(),
      ...reply.headers,
    });
    response.end(isText ? reply.body : JSON.stringify(reply.body));
  });
  function limited({ pathname }) {
    if (Date.now() < state.limitedUntil && (!service.limitsEachMethod || pathname === state.limitedPath))
      service.tooEarly++;
    if (!state.limitFor) return undefined;
    const seconds = state.limitFor;
    Object.assign(state, { limitFor: 0, limitedPath: pathname, limitedUntil: Date.now() + seconds * 1000 - 50 });
    return limitedAnswer(seconds);
  }
  const sockets = new WebSocketServer({ server }).on("connection", (socket) => onSocket(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const service = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    /** Calls that came while we had been told to wait. */
    tooEarly: 0,
    drop: () => sockets.clients.forEach((socket) => socket.terminate()),
    setDown(down) {
      state.down = down;
      if (down) service.drop();
    },
    /** Lets `instead` answer the requests for which it returns something. */
    intercept: (instead) => (state.instead = instead),
    /** The next write is carried out, and answered with a 502. */
    loseAnswer: () => (state.losing = 1),
    limit: (seconds) => (state.limitFor = seconds),
  };
  onTestFinished(() => {
    service.drop();
    server.close().closeAllConnections();
    expect(faults).toEqual([]);
  });
  return service;
}

async function parseBody(raw, type) {
  if (type.includes("json")) return raw && JSON.parse(raw);
  const isMultipart = type.startsWith("multipart/");
  const form = isMultipart && (await new Response(raw, { headers: { "content-type": type } }).formData());
  return Object.fromEntries(form || new URLSearchParams(raw));
}

/** One page of a list, with the `Link` header that both forges use. */
export function paged(items, url, usual) {
  const page = Number(url.searchParams.get("page") ?? 1);
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? usual));
  const next = new URL(url);
  next.searchParams.set("page", page + 1);
  const headers = items.length > page * size ? { link: `<${next}>; rel="next"` } : {};
  return { body: items.slice((page - 1) * size, page * size), headers };
}
