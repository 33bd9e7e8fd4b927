import { expect, test, vi } from "vitest";
import { FileLog } from "../../src/adapters/disk/file-log";
import { startSuperagent } from "../support/runtime";
import { row, timed } from "./measure";

test("a burst of 10,000 triggers", async () => {
  const app = await startSuperagent();
  await app.call("pause", { paused: true });
  // Each append is one sync.
  const appends = vi.spyOn(FileLog.prototype, "append");
  const send = (_, index) => app.call("send", { channel: "cli", key: String(index), text: `Message ${index}` });
  const ms = await timed(() => Promise.all(Array.from({ length: 10_000 }, send)));
  row(`A burst of 10,000 triggers, stored in ${Math.round(ms)} ms`, appends.mock.calls.length, "syncs", {
    limit: 1000,
  });
  expect((await app.call("status")).arrived).toBe(10_000);
});
