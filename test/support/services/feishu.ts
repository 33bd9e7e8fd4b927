import { startService, TOKEN } from "./server";

export const APP_ID = "cli_0123456789abcdef";
export const PICTURE = Buffer.from("89504e470d0a1a0a", "hex");
const HOUR_MS = 3_600_000;

// The long connection's frames are protobuf.
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >> 7)]);
const number = (field, value) => Buffer.from([field << 3, ...varint(value)]);
const bytes = (field, value) =>
  Buffer.concat([Buffer.from([(field << 3) | 2, ...varint(Buffer.byteLength(value))]), Buffer.from(value)]);
const frame = (method, headers, payload) =>
  Buffer.concat([
    ...[0, 0, 1, method].map((value, index) => number(index + 1, value)),
    ...Object.entries(headers).map(([key, value]) => bytes(5, Buffer.concat([bytes(1, key), bytes(2, value)]))),
    bytes(8, JSON.stringify(payload)),
  ]);
const CONFIG = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30 };

/** Feishu's server API and long connection. The bot is ou_bot, and is in the groups oc_shop and oc_lunch. */
export async function startFeishu() {
  const messages = [];
  const answers = new Map();
  const uuids = new Map();
  let socket;
  let pushed = 0;
  const messageOf = (id) => messages.find(({ message_id }) => message_id === id);
  const listOwn = (thread) =>
    messages
      .filter((one) => one.root_id === thread && one.sender.id === APP_ID)
      .map(({ body }) => JSON.parse(body.content));

  function add({ from, content, type = "text", chat = "oc_shop", root, ago = 0, mentions, topic }) {
    const message_id = `om_${messages.length + 1}`;
    const sender = { id: from, sender_type: from.startsWith("cli_") ? "app" : "user" };
    if (topic) (messageOf(root) ?? {}).thread_id ??= `omt_${root}`;
    const thread_id = root ? messageOf(root).thread_id : topic && `omt_${message_id}`;
    const [create_time, body] = [String(Date.now() - ago), { content: JSON.stringify(content) }];
    messages.push({
      message_id,
      chat_id: chat,
      root_id: root,
      parent_id: root,
      thread_id,
      create_time,
      msg_type: type,
      sender,
      body,
      mentions,
    });
    return message_id;
  }
  /** An event has the same facts as a listed message, in other shapes. */
  function push(id) {
    const { sender, body, msg_type, mentions, ...rest } = messageOf(id);
    const message = {
      ...rest,
      ...body,
      message_type: msg_type,
      chat_type: rest.chat_id === "oc_direct" ? "p2p" : "group",
      mentions: mentions?.map((mention) => ({ ...mention, id: { open_id: mention.id } })),
    };
    const event = { message, sender: { sender_id: { open_id: sender.id }, sender_type: sender.sender_type } };
    const name = `frame-${++pushed}-`;
    const headers = { type: "event", message_id: name, sum: "1", seq: "0", trace_id: name };
    socket?.send(
      frame(1, headers, { schema: "2.0", header: { event_type: "im.message.receive_v1", event_id: name }, event }),
    );
    return () => answers.get(name) === 200;
  }
  function list({ container_id_type, container_id, start_time = 0, sort_type, page_size, page_token = 0 }) {
    if (page_size > 50 || (container_id_type === "thread" && start_time))
      throw new Error("Those parameters are refused.");
    const inChat = (one) =>
      one.chat_id === container_id && !(one.root_id && one.thread_id) && one.create_time >= start_time * 1000;
    const all = messages.filter(container_id_type === "chat" ? inChat : (one) => one.thread_id === container_id);
    if (sort_type === "ByCreateTimeDesc") all.reverse();
    const end = Number(page_token) + Number(page_size);
    return { items: all.slice(Number(page_token), end), has_more: end < all.length, page_token: String(end) };
  }
  function reply(root, { msg_type: type, content, uuid, reply_in_thread }) {
    if (uuid.length > 50 || Buffer.byteLength(content) > (type === "post" ? 30_000 : 150_000))
      return { status: 400, body: { code: 230025, msg: "Too long" } };
    if (!(Date.now() - uuids.get(uuid) < HOUR_MS)) {
      uuids.set(uuid, Date.now());
      // A post is sent under its language, and listed without it.
      const listed = type === "post" ? JSON.parse(content).zh_cn : JSON.parse(content);
      add({ from: APP_ID, type, content: listed, chat: messageOf(root).chat_id, root, topic: reply_in_thread });
    }
    return { wrote: true, body: { code: 0, data: {} } };
  }

  function answer({ url: { pathname }, query, headers, body }) {
    const data = (value) => ({ body: { code: 0, data: value } });
    if (pathname.endsWith("/tenant_access_token/internal"))
      return {
        body:
          body.app_secret === TOKEN
            ? { code: 0, tenant_access_token: "t-1", expire: 7200 }
            : { code: 10014, msg: "app secret invalid" },
      };
    if (pathname === "/callback/ws/endpoint")
      return data({ URL: `${service.url.replace("http", "ws")}/?device_id=1&service_id=1`, ClientConfig: CONFIG });
    if (headers.authorization !== "Bearer t-1")
      return { status: 400, body: { code: 99991663, msg: "Invalid access token" } };
    if (pathname === "/open-apis/bot/v3/info")
      return { body: { code: 0, bot: { open_id: "ou_bot", app_name: "Superagent" } } };
    if (pathname === "/open-apis/im/v1/images") {
      if (body.image_type !== "message" || !body.image.includes("PNG"))
        throw new Error("That is no picture for a message.");
      return data({ image_key: `img_${body.image.length}` });
    }
    if (pathname === "/open-apis/im/v1/chats")
      return data({ items: ["shop", "lunch"].map((name) => ({ chat_id: `oc_${name}`, name })) });
    const [, id, action] = /^\/open-apis\/im\/v1\/messages(?:\/(\w+))?(?:\/(reply|resources)\S*)?$/.exec(pathname);
    if (action) return action === "reply" ? reply(id, body) : { body: PICTURE };
    return data(id ? { items: [messageOf(id)] } : list(query));
  }
  const service = await startService(
    answer,
    (seconds) => ({
      status: 429,
      headers: { "x-ogw-ratelimit-reset": seconds },
      body: { code: 99991400, msg: "request trigger frequency limit" },
    }),
    (opened) => {
      opened.on("close", () => socket === opened && (socket = undefined));
      opened.on("message", (data) => {
        const [, name, code] = /(frame-\d+-)[^]*"code":(\d+)/.exec(data.toString("latin1")) ?? [];
        if (name) return answers.set(name, Number(code));
        // The client listens once it has sent its first ping.
        socket = opened;
        opened.send(frame(0, { type: "pong" }, CONFIG));
      });
    },
  );

  return Object.assign(service, {
    name: "feishu",
    settings: {
      feishu: { url: service.url, appId: APP_ID, appSecret: TOKEN, groups: ["oc_shop"] },
      people: { user: ["feishu:ou_me"] },
    },
    limitOfPost: 150_000,
    mention: "@_user_1",
    /** Changes the newest text that holds these words. Feishu has no event for that, so the connection is dropped too. */
    edit(before, after) {
      const one = messages.findLast(({ body, sender }) => body.content.includes(before) && sender.id !== APP_ID);
      const content = one.body.content.replace(before, after);
      const mentions = content.includes("@_user_1") ? [{ key: "@_user_1", id: "ou_bot", name: "Superagent" }] : [];
      Object.assign(one, { body: { content }, mentions, updated: true, update_time: String(Date.now()) });
      service.drop();
    },
    messages,
    push,
    isLive: () => socket !== undefined,
    say(text, { from = "me", thread, addressed = true, ...more } = {}) {
      const mentions = [{ key: "@_user_1", id: "ou_bot", name: "Superagent" }];
      const content = { text: `${addressed ? "@_user_1 " : ""}${text}` };
      const id = add({ from: `ou_${from}`, root: thread, content, mentions: addressed ? mentions : [], ...more });
      service.isAcknowledged = push(id);
      return thread ?? id;
    },
    posts: (thread) => listOwn(thread).map(({ text, content }) => text ?? content[0][0].text),
    pictures: (thread) =>
      listOwn(thread).flatMap(({ content = [] }) => content.flat().flatMap(({ image_key }) => image_key ?? [])),
  });
}
