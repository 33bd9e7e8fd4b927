import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { expect, onTestFinished } from "vitest";
import { scratchFolder } from "../repository";
import { TOKEN } from "./server";

const ADDRESS = "agent@shop.test";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.server ?? server).address().port;
}

/** Dovecot serves IMAP on a socket in its own folder, so that it needs no free port. */
async function startDovecot(folder) {
  const root = userInfo().uid === 0;
  const user = root ? "nobody" : userInfo().username;
  const group = execFileSync("id", ["-gn", user], { encoding: "utf8" }).trim();
  const socket = join(folder, "imap");
  const config = [
    `base_dir = ${folder}/run`,
    `state_dir = ${folder}/state`,
    `log_path = ${folder}/log`,
    `mail_location = maildir:${folder}/mail`,
    "protocols = imap",
    "ssl = no",
    "disable_plaintext_auth = no",
    "auth_failure_delay = 0",
    "first_valid_uid = 1",
    ...(root
      ? []
      : [`default_internal_user = ${user}`, `default_login_user = ${user}`, `default_internal_group = ${group}`]),
    `passdb {\n driver = static\n args = password=${TOKEN}\n}`,
    `userdb {\n driver = static\n args = uid=${user} gid=${group} home=${folder}/mail\n}`,
    "service anvil {\n chroot =\n}",
    `service imap-login {\n chroot =\n inet_listener imap {\n port = 0\n}\n inet_listener imaps {\n port = 0\n}\n unix_listener ${socket} {\n mode = 0666\n}\n}`,
  ];
  writeFileSync(join(folder, "config"), `${config.join("\n")}\n`);
  for (const path of ["", "mail", "mail/new", "mail/cur", "mail/tmp"].map((name) => join(folder, name))) {
    mkdirSync(path, { recursive: true });
    chmodSync(path, 0o777);
  }
  const dovecot = spawn("/usr/sbin/dovecot", ["-F", "-c", join(folder, "config")], { detached: true, stdio: "ignore" });
  await once(dovecot, "spawn").catch(() =>
    Promise.reject(new Error("These tests need dovecot-imapd. See docs/development.md.")),
  );
  onTestFinished(() => (process.kill(-dovecot.pid, "SIGKILL"), once(dovecot, "exit")));
  const greets = (probe = connect(socket)) => once(probe, "data").finally(() => probe.destroy());
  await expect.poll(greets).toBeDefined();
  return socket;
}

/** Dovecot behind a relay that can cut its connections, and an SMTP server. The receiving server calls itself mx.shop.test. */
export async function startEmail() {
  const folder = scratchFolder();
  const socket = await startDovecot(folder);
  const state = { down: false, losing: 0 };
  const open = new Set();
  const relay = createServer((client) => {
    if (state.down) return client.destroy();
    const server = connect(socket);
    const close = () => [client, server].forEach((end) => (end.destroy(), open.delete(end)));
    for (const end of [client, server]) open.add(end.on("error", close).on("close", close));
    client.pipe(server).pipe(client);
  });
  const sent = [];
  const smtp = new SMTPServer({
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 1,
    onConnect: (_session, done) =>
      done(state.down ? Object.assign(new Error("Unavailable"), { responseCode: 421 }) : undefined),
    onAuth: ({ password }, _session, done) =>
      password === TOKEN ? done(null, { user: ADDRESS }) : done(new Error("Wrong password")),
    onRcptTo: ({ address }, _session, done) =>
      done(address.startsWith("gone@") ? Object.assign(new Error("Try later"), { responseCode: 450 }) : undefined),
    async onData(stream, { envelope }, done) {
      sent.push({
        ...(await PostalMime.parse(await buffer(stream))),
        recipients: envelope.rcptTo.map(({ address }) => address),
      });
      done(state.losing-- > 0 ? Object.assign(new Error("Lost"), { responseCode: 451 }) : undefined);
    },
  }).on("error", () => {});
  const [imapPort, smtpPort] = [await listening(relay), await listening(smtp.server)];
  const drop = () => open.forEach((end) => end.destroy());
  onTestFinished(() => (drop(), relay.close(), smtp.close()));

  function deliver(source, ago = 0) {
    const name = `${Date.now()}.${String(++deliver.count).padStart(5, "0")}`;
    const [draft, time] = [join(folder, "mail/tmp", name), new Date(Date.now() - ago)];
    writeFileSync(draft, source, { mode: 0o666 });
    utimesSync(draft, time, time);
    renameSync(draft, join(folder, "mail/new", name));
  }
  deliver.count = 0;

  return {
    name: "email",
    settings: {
      email: {
        address: ADDRESS,
        password: TOKEN,
        imap: `imap://127.0.0.1:${imapPort}`,
        smtp: `smtp://127.0.0.1:${smtpPort}`,
        authenticatedBy: "mx.shop.test",
      },
      people: { user: ["email:me@shop.test"] },
    },
    limitOfPost: 101_000,
    sent,
    drop,
    setDown: (down) => ((state.down = down), down && drop()),
    loseAnswer: () => (state.losing = 1),
    say(text, { from = "me", thread, addressed = true, ago, headers = {} } = {}) {
      const id = `<${randomUUID()}@shop.test>`;
      const all = {
        "Authentication-Results": "mx.shop.test; dkim=pass; dmarc=pass (p=REJECT) header.from=shop.test",
        From: `${from}@shop.test`,
        [addressed ? "To" : "Cc"]: ADDRESS,
        "Message-ID": id,
        References: thread,
        "Content-Type": "text/plain; charset=utf-8",
        ...headers,
      };
      const lines = Object.entries(all).flatMap(([name, values = []]) =>
        [values].flat().map((value) => `${name}: ${value}`),
      );
      deliver(Buffer.concat([Buffer.from(`${lines.join("\r\n")}\r\n\r\n`), Buffer.from(text)]), ago);
      return thread ?? id;
    },
    /** Returns the sent mails as a mailbox shows them: one for each Message-ID. */
    posts: (thread) => [
      ...new Map(
        sent.filter(({ references }) => references.includes(thread)).map((mail) => [mail.messageId, mail.text]),
      ).values(),
    ],
  };
}
