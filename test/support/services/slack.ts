import { randomUUID } from "node:crypto";
import { startService, TOKEN } from "./server";

const APP_TOKEN = `xapp-1-A1-${TOKEN}`;

/** Slack's Web API and Socket Mode. The app is the user UBOT, and is in the channels C1 and C2. */
export async function startSlack() {
  const messages = [];
  const acknowledged = new Set();
  const uploads = [];
  let socket;
  let last = 0;

  function add({ ago = 0, ...fields }) {
    last = Math.max(last + 1, Date.now() * 1000);
    const message = { type: "message", ts: ((last - ago * 1000) / 1e6).toFixed(6), ...fields };
    const root = messages.find(({ ts }) => ts === fields.thread_ts);
    if (root) root.latest_reply = message.ts;
    messages.push(message);
    return message;
  }
  function push(event) {
    const envelope_id = randomUUID();
    socket?.send(JSON.stringify({ type: "events_api", envelope_id, payload: { type: "event_callback", event } }));
    return () => acknowledged.has(envelope_id);
  }
  function page(list, { cursor = 0, limit = 100 }) {
    const end = Number(cursor) + Number(limit);
    return {
      messages: list.slice(Number(cursor), end),
      response_metadata: { next_cursor: end < list.length ? String(end) : "" },
    };
  }

  const methods = {
    "auth.test": () => ({ user_id: "UBOT", bot_id: "B1", team_id: "T1", team: "Acme", user: "superagent" }),
    "apps.connections.open": () => ({ url: service.url.replace("http", "ws") }),
    "users.conversations": ({ types }) => ({
      channels:
        types === "im"
          ? service.direct.map((id) => ({ id }))
          : [
              { id: "C1", name: "shop" },
              { id: "C2", name: "lunch" },
            ],
    }),
    "conversations.history": ({ channel, oldest = 0, latest = Infinity, ...paging }) =>
      ["C1", "C2", ...service.direct].includes(channel)
        ? page(
            messages
              .filter(
                (one) =>
                  one.channel === channel && !one.thread_ts && Number(one.ts) > oldest && Number(one.ts) <= latest,
              )
              .reverse(),
            paging,
          )
        : { ok: false, error: "not_in_channel" },
    "conversations.replies": ({ ts, oldest = 0, ...paging }) =>
      page(
        messages.filter((one) => one.ts === ts || (one.thread_ts === ts && Number(one.ts) > oldest)),
        paging,
      ),
    "chat.postMessage"({ channel, thread_ts, text, blocks: json }) {
      const blocks = JSON.parse(json);
      if (blocks.some((block) => block.text.text.length > 3000)) return { ok: false, error: "invalid_blocks" };
      if (!blocks.every((block) => block.text.verbatim) || /<[!@]/.test(text))
        throw new Error("That could mention a group.");
      push(add({ channel, thread_ts, text, blocks, user: "UBOT", bot_id: "B1" }));
      return {};
    },
    "files.getUploadURLExternal"({ filename, length }) {
      const id = uploads.push({ name: filename, length }) - 1;
      return { upload_url: `${service.url}/upload/${id}`, file_id: String(id) };
    },
    "files.completeUploadExternal"({ channel_id: channel, thread_ts, blocks, files: json }) {
      const files = JSON.parse(json).map(({ id }) => uploads[id]);
      if (!files.every(({ hasArrived }) => hasArrived)) return { ok: false, error: "file_not_found" };
      push(
        add({ subtype: "file_share", channel, thread_ts, text: "", blocks: JSON.parse(blocks), files, user: "UBOT" }),
      );
      return {};
    },
  };
  function answer({ url, headers, body }) {
    const method = url.pathname.replace("/api/", "");
    if (method.startsWith("/upload/")) {
      const upload = uploads[method.slice("/upload/".length)];
      upload.hasArrived = upload.length === headers["content-length"];
      return { body: `OK - ${upload.length}` };
    }
    const token = body.token ? undefined : headers.authorization.replace("Bearer ", "");
    if (token !== (method === "apps.connections.open" ? APP_TOKEN : TOKEN))
      return { body: { ok: false, error: "invalid_auth" } };
    if (method.startsWith("/files/")) return { body: "The file's words" };
    return { body: { ok: true, ...methods[method](body) }, wrote: /postMessage|completeUpload/.test(method) };
  }
  const service = await startService(
    answer,
    (seconds) => ({ status: 429, headers: { "retry-after": seconds }, body: { ok: false, error: "ratelimited" } }),
    (opened) => {
      socket = opened
        .on("message", (data) => acknowledged.add(JSON.parse(data).envelope_id))
        .on("close", () => socket === opened && (socket = undefined));
      opened.send(JSON.stringify({ type: "hello" }));
    },
  );

  return Object.assign(service, {
    name: "slack",
    settings: {
      slack: { url: `${service.url}/api/`, appToken: APP_TOKEN, botToken: TOKEN, channels: ["C1"] },
      people: { user: ["slack:Ume"] },
    },
    limitOfPost: 3000,
    limitsEachMethod: true,
    direct: ["D1"],
    mention: "<@UBOT>",
    /** Changes the newest text that holds these words. */
    edit(before, after) {
      const one = messages.findLast(({ text, bot_id }) => text.includes(before) && !bot_id);
      const ts = (Date.now() / 1000).toFixed(6);
      Object.assign(one, { text: one.text.replace(before, after), edited: { user: one.user, ts } });
      push({ type: "message", subtype: "message_changed", channel: one.channel, ts, message: one });
    },
    add,
    push,
    isLive: () => socket !== undefined,
    say(text, { from = "me", thread, addressed = true, channel = "C1", ...more } = {}) {
      const message = add({
        channel,
        user: `U${from}`,
        thread_ts: thread,
        text: `${addressed ? "<@UBOT> " : ""}${text.replaceAll(">", "&gt;")}`,
        ...more,
      });
      service.isAcknowledged = push(message);
      return thread ?? message.ts;
    },
    pictures: (thread) =>
      messages.flatMap((one) => (one.thread_ts === thread && one.files?.map(({ name }) => name)) || []),
    posts: (thread) =>
      messages
        .filter((one) => one.thread_ts === thread && one.user === "UBOT")
        .map(({ blocks }) => blocks[0].text.text),
  });
}
