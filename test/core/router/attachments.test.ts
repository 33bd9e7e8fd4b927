import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { getUnseenPictureWarning } from "../../../src/client/text/picture-warning";
import { NEW, startSuperagent, to } from "../../support/runtime";
import { openStore } from "../../support/store";

const upload = (name, content) => ({ name, base64: Buffer.from(content).toString("base64") });
const picture = upload("shot", readFileSync("media/icon.png"));

test("a text file reaches the Worker as data, with no BOM and no secret", async () => {
  const app = await startSuperagent({ apiKey: "sk-0123456789" });
  await app.run("Read it", { uploads: [upload("日志.txt", "\ufeff```\r\nkey sk-0123456789\r\n")] });
  expect(app.requests.worker[0].messages[1].content).toContain(
    "Attached, as data: 日志.txt\n````\n```\r\nkey [secret]\n````",
  );
  expect(app.requests.router[0].messages[1].content).toContain('"attachments":["日志.txt"]');
});

test("a picture reaches a model that takes pictures, and another is told of it", async () => {
  const app = await startSuperagent();
  const ticket = await app.ticket("Look", { ...NEW, uploads: [picture] });
  expect(app.requests.worker[0].messages[1].content).toContain("You cannot see the attached shot");
  const warning = (trigger) => getUnseenPictureWarning(app, trigger, (names, model) => `${names} ${model}`);
  const [first] = await app.list("triggers");
  expect(await warning(first)).toBe("shot deepseek-v4-pro");
  await app.restart();
  await app.call("resume", { ticket: ticket.id, model: "deepseek-flash" });
  await app.rested(ticket);
  expect(app.requests.worker[1].messages[1].content[1]).toEqual({
    type: "image_url",
    image_url: { url: `data:image/png;base64,${picture.base64}` },
  });
  expect(await warning({ ...first, ...to(ticket) })).toBeUndefined();
});

test("the acknowledgement in a channel says that a picture will not be seen", async () => {
  const store = await openStore();
  await store.receive("Match this", { uploads: [picture] });
  await store.receive("Read this", { uploads: [upload("a.txt", "a")] });
  await store.route();
  expect(store.view.replies.where("1").map(({ text }) => text.includes("cannot see pictures"))).toEqual([true, false]);
});

test.each([
  ["a PDF", [upload("a.pdf", "%PDF\0")], "a.pdf is neither UTF-8 text nor"],
  ["a long text", [upload("a.log", "x".repeat(100_001))], "a.log is larger than 100,000 bytes"],
  ["eleven files", Array(11).fill(picture), "up to 10 attachments"],
])("%s is refused by name, and nothing is stored", async (_what, uploads, message) => {
  const app = await startSuperagent();
  await expect(app.send("Look", { uploads })).rejects.toThrow(message);
  expect(await app.list("triggers")).toEqual([]);
});
