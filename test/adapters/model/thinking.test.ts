import { expect, test } from "vitest";
import { scripted } from "../../support/endpoint";
import { git } from "../../support/repository";
import { NEW, startSuperagent } from "../../support/runtime";

test("thinking in a reply's text reaches no result or commit, and is not sent back in a field of its own", async () => {
  const steps = [
    { text: "<think>Hmm.</think>", calls: [["write", { path: "a.txt", content: "a" }]] },
    { text: "Hmm, that will do.\n</think>\n\nAdded a file." },
  ];
  const app = await startSuperagent({ worker: scripted({ Work: steps }) });
  const ticket = await app.ticket("Work", NEW);
  expect(await app.said("result")).toEqual(["Added a file."]);
  expect(git(app.repo, "log", ticket.branch) + JSON.stringify(app.requests.worker)).not.toContain("Hmm");
});
