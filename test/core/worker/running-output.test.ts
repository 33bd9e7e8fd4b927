import { join } from "node:path";
import { expect, test } from "vitest";
import { OutputCursor } from "../../../src/client/output-cursor";
import { start } from "../../support/calculator";
import { scripted } from "../../support/endpoint";
import { scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent } from "../../support/runtime";

test("a running command's and a check's lines can be followed, each once, with secrets masked", async () => {
  const gates = scratchFolder();
  const until = (name) => `until [ -e '${join(gates, name)}' ]; do sleep 0.05; done`;
  const app = await startSuperagent({
    apiKey: "sk-1234567890",
    settings: { "superagent.verify": `echo checking; ${until("c")}` },
    worker: scripted({ Build: [start(`touch a; printf 'one\\nsk-12345'; ${until("a")}; echo 67890; ${until("b")}`)] }),
  });
  const trigger = await app.send("Build", NEW);
  await expect.poll(app.statuses).toEqual(["running"]);
  const cursor = new OutputCursor(app, (await app.list("tickets"))[0].id);
  const seen = [];
  const read = async () => {
    seen.push(...(await cursor.next()).flatMap(({ tone, text }) => (tone === "output" ? text.slice(4) : [])));
    return seen;
  };
  await expect.poll(read).toEqual(["one"]);
  writeFiles(gates, { a: "" });
  await expect.poll(read).toEqual(["one", "[secret]"]);
  writeFiles(gates, { b: "" });
  await expect.poll(read).toEqual(["one", "[secret]", "checking"]);
  writeFiles(gates, { c: "" });
  await app.settled(trigger);
  expect(await cursor.next()).toEqual([]);
});
