import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Connection } from "../../src/client/connection";
import { buildConfiguration } from "../../src/config/configuration";
import { createUnavailableModel } from "../../src/config/model";
import { Settings } from "../../src/config/settings";
import { readOwnerFile } from "../../src/host/owner-socket";
import { scripted, write } from "../support/endpoint";
import { scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

/** A second client of the owner, through a relay that can lose the answers to one command. */
async function clientThroughRelay({ paths }) {
  const notice = await readOwnerFile(paths);
  const relay = { command: "", losses: 0, sent: 0, afterLoss: () => {} };
  const server = createServer((near) => {
    const far = connect(notice.address);
    let doomed = false;
    for (const socket of [near, far]) socket.on("error", () => {}).on("close", () => (near.destroy(), far.destroy()));
    near.on("data", (bytes) => {
      if (bytes.includes(`"method":"${relay.command}"`)) doomed = ++relay.sent <= relay.losses;
      far.write(bytes);
    });
    far.on("data", (bytes) => {
      if (!doomed) near.write(bytes);
      else if (bytes.includes('"result":')) void Promise.resolve(relay.afterLoss()).then(() => near.destroy());
    });
  });
  const address = join(scratchFolder(), "relay.sock");
  await once(server.listen(address), "listening");
  writeFileSync(join(paths.store, "owner.json"), JSON.stringify({ ...notice, address }));
  const client = new Connection(
    paths,
    () => buildConfiguration(Settings.parse({}), createUnavailableModel("None.")),
    false,
  );
  onTestFinished(() => (server.close(), client.close()));
  return {
    relay,
    call(command, input, losses, afterLoss = () => {}) {
      Object.assign(relay, { command, losses, sent: 0, afterLoss });
      return client.call(command, input);
    },
  };
}

const start = () => startSuperagent({ worker: scripted({ Paint: [write("paint.txt", "Red")] }) });

test.skipIf(process.platform === "win32")(
  "a command whose answer is lost is done once, and is answered as it went or given up",
  async () => {
    const app = await start();
    const ticket = await app.ticket("Paint", NEW);
    const { relay, call } = await clientThroughRelay(app);
    const { id: note } = await app.call("remember", { text: "Use tabs." });

    expect(await call("forget", { note }, 1)).toMatchObject({ text: "Use tabs." });
    const replies = (await app.call("undelivered", { channel: "cli" })).map(({ id }) => id);
    expect(await call("take", { replies }, 2)).toMatchObject([{ kind: "ack" }, { kind: "result" }]);
    await expect(call("resume", { ticket: ticket.id }, 1)).rejects.toThrow("Only a stopped or failed ticket");

    await expect(call("discard", { ticket: ticket.id }, Infinity)).rejects.toThrow(
      /lost 5 times.*"discard".*may have been carried out/,
    );
    expect(relay.sent).toBe(5);
    expect(await app.statuses()).toEqual(["closed"]);
  },
);

test.skipIf(process.platform === "win32").each([
  ["discard", ({ id }) => ({ ticket: id }), { status: "closed", closure: { how: "discarded" } }],
  ["place", ({ trigger }) => ({ trigger, placement: { action: "ignore" } }), null],
  ["forget", () => ({ note: "N1" }), { text: "Use tabs." }],
  ["remember", () => ({ text: "Use pnpm." }), { id: "N2" }],
])(
  "if the owner goes before it answers %s, the next one answers and does not repeat it",
  async (name, input, output) => {
    const app = await start();
    const ticket = await app.ticket("Paint", NEW);
    await app.call("remember", { text: "Use tabs." });
    const before = (await app.call("journal", { from: 0 })).length;
    const { call } = await clientThroughRelay(app);

    expect({ output: await call(name, input(ticket), 1, () => app.restart()) }).toMatchObject({ output });
    const records = await call("journal", { from: 0 }, 0);
    expect(records.slice(before).filter(({ by }) => by === "user")).toHaveLength(1);
  },
);
