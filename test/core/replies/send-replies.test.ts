import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../../src/adapters/clock";
import { sendReplies } from "../../../src/core/replies/send-replies";
import { Journal } from "../../../src/store/journal";
import { MemoryLog, NO_CACHE } from "../../../src/store/memory-log";

test("replies that are stuck, in one thread or in many, hold up no other thread", async () => {
  const journal = await Journal.open(new MemoryLog(), NO_CACHE, systemClock);
  onTestFinished(() => journal.close());
  const queue = (threads) =>
    journal.commit((transaction) => {
      for (const thread of threads)
        transaction.emit({
          type: "reply.queued",
          to: { channel: "email", thread },
          utterance: { kind: "notice", ticket: null, text: "Hi" },
        });
    });
  const tried = [];
  const channel = {
    async send({ thread }) {
      tried.push(thread);
      if (thread.startsWith("stuck")) throw new Error("Try later");
      return "sent";
    },
  };
  const round = () => sendReplies({ journal, secrets: () => [] }, "email", channel, new AbortController().signal);
  await queue([...Array(250).fill("stuck"), "stuck too", "first"]);
  await expect(round()).rejects.toThrow("Try later");
  await queue(["second"]);
  await expect(round()).rejects.toThrow("Try later");
  expect(tried).toEqual(["stuck", "stuck too", "first", "second", "stuck", "stuck too"]);
});
