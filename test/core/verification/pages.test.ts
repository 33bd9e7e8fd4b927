import { join } from "node:path";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { comparePictures } from "../../../src/adapters/checks/compare-pictures";
import { createFileBlobs } from "../../../src/adapters/disk/file-blobs";
import { createPictureSaver } from "../../../src/core/tickets/save-picture";
import { addPageEvidence } from "../../../src/core/verification/pages/add-evidence";
import { createFailedReport } from "../../../src/domain/browser/visit";
import { createUncheckedEvidence } from "../../../src/domain/verification/evidence";
import { hasPageWarning, listWarnings } from "../../../src/domain/verification/remarks";
import { scratchFolder } from "../../support/repository";

const HOLDS = {
  ...createFailedReport(undefined),
  url: "http://localhost/",
  status: 200,
  text: "Paid",
  picture: "AA==",
};
const failing = (kind, more) => ({ ...HOLDS, failure: { step: 1, kind, message: "Not there." }, ...more });
const logging = (error) => ({ ...HOLDS, consoleErrors: [error] });
const WRONG = failing("expectation");
const NO_BUTTON = failing("element");
const ERROR_PAGE = failing("expectation", { status: 500 });
const NO_SITE = createFailedReport({ step: 0, kind: "address", message: "The site did not answer." });
const CRASH = createFailedReport({ step: 1, kind: "browser", message: "The browser crashed." });

/** `seen` has, for each tree, what its site shows at each start. The last holds for any later start. */
async function judge(seen, { label = "verified", steps = [{ expect: "Paid" }], hasRoom = true } = {}) {
  const camera = {
    visit: async (tree) => [seen[tree].length > 1 ? seen[tree].shift() : seen[tree][0]],
    compare: async () => undefined,
    save: async (name) => (hasRoom ? { id: "0a", name, type: "image/png" } : undefined),
  };
  const trees = {
    listChanges: async (from) =>
      from === "head" ? (seen.head ? [{ path: "draft.js" }] : []) : [{ path: seen.added ?? "a.js", change: "added" }],
    merge: async () => ({ tree: "landed" }),
  };
  const request = { commit: "result", base: { commit: "base", head: "head" }, pages: [{ url: "/pay", steps }] };
  const checked = { evidence: { ...createUncheckedEvidence("result"), label }, problems: [] };
  const { evidence, problems } = await addPageEvidence(checked, request, { trees, camera });
  const warnings = listWarnings(evidence).map(({ kind }) => kind);
  const outcome = [evidence.proven ? "proven" : evidence.label, ...warnings, ...problems.map(() => "returned")];
  return { outcome: outcome.join(" "), evidence };
}

test.each([
  ["fails on the base and holds on the result", { base: [WRONG], result: [HOLDS] }, "proven"],
  ["holds on a server's error", { base: [WRONG], result: [{ ...HOLDS, status: 500 }] }, "failing failedFlows returned"],
  ["holds on a missing page", { base: [WRONG], result: [{ ...HOLDS, status: 404 }] }, "verified missingPictures"],
  ["holds on a blank page", { base: [WRONG], result: [{ ...HOLDS, text: "" }] }, "verified"],
  ["holds after a crash", { base: [WRONG], result: [logging("Uncaught TypeError")] }, "verified consoleErrors"],
  ["opens a page that the ticket adds", { base: [WRONG], result: [HOLDS], added: "public/pay.html" }, "verified"],
  ["logs an old error", { base: [logging("404 /a-x9Tz1Q.js:7")], result: [logging("404 /a-b2Kc3d.js:9")] }, "verified"],
  ["logs another status", { base: [logging("404 /api")], result: [logging("500 /api")] }, "verified consoleErrors"],
  ["holds on both", { base: [HOLDS], result: [HOLDS] }, "verified"],
  ["fails on the base only once", { base: [WRONG, HOLDS], result: [HOLDS] }, "verified"],
  ["holds on the result only the second time", { base: [WRONG], result: [WRONG, HOLDS] }, "verified"],
  ["stops on the base before its expectation", { base: [NO_BUTTON], result: [HOLDS] }, "verified"],
  ["gets an error page on the base", { base: [ERROR_PAGE], result: [HOLDS] }, "verified"],
  ["finds no site on the base", { base: [NO_SITE], result: [HOLDS] }, "verified missingPictures"],
  ["loses its browser on the base", { base: [CRASH], result: [HOLDS] }, "verified missingPictures"],
  ["loses its browser on the result", { base: [WRONG], result: [CRASH] }, "verified missingPictures"],
  ["finds no site on either", { base: [NO_SITE], result: [NO_SITE] }, "verified missingPictures"],
  ["finds no site on the result", { base: [WRONG], result: [NO_SITE] }, "verified missingPictures returned"],
  ["fails on the result", { base: [WRONG], result: [WRONG] }, "failing failedFlows returned"],
  ["fails, and then loses its browser", { base: [WRONG], result: [WRONG, CRASH] }, "verified missingPictures"],
  ["needs uncommitted work", { base: [WRONG], result: [HOLDS], head: [WRONG], landed: [WRONG] }, "checked uncommitted"],
  ["needs no uncommitted work", { base: [WRONG], result: [HOLDS], head: [WRONG], landed: [HOLDS] }, "proven"],
])("a flow that %s", async (_name, seen, expected) => {
  const { outcome, evidence } = await judge(seen);
  expect(outcome).toBe(expected);
  expect(hasPageWarning(evidence)).toBe(/Pictures|Flows|Errors/.test(expected));
});

test("a flow lifts a label only as the Worker's own check does, and mere pictures change none", async () => {
  const outcome = async (result, options) => (await judge({ base: [WRONG], result: [result] }, options)).outcome;
  expect(await outcome(HOLDS, { label: "unchecked" })).toBe("checked");
  expect(await outcome(HOLDS, { label: "checked" })).toBe("checked");
  expect(await outcome(HOLDS, { label: "failing" })).toBe("failing");
  expect(await outcome(CRASH, { label: "unchecked" })).toBe("unchecked missingPictures");
  expect(await outcome(HOLDS, { label: "unchecked", steps: [] })).toBe("unchecked");
  expect(await outcome(NO_BUTTON, { steps: [{ click: "Pay" }] })).toBe("verified missingPictures returned");
});

test("a ticket's pictures stop at its cap, and the result says so", async () => {
  const blobs = createFileBlobs(join(scratchFolder(), "attachments"));
  const save = (ticket, bytes) => createPictureSaver(blobs)(ticket, { name: "a.png", bytes });
  await save("first", Buffer.alloc(30_000_000));
  expect(await save("first", Buffer.alloc(20_000_001))).toBeUndefined();
  const [first, second] = [await save("first", Buffer.from("a")), await save("second", Buffer.from("a"))];
  // Erasing one ticket must not take the same picture from another.
  expect(first.id).not.toBe(second.id);
  expect(await blobs.listOwnedBy("second")).toEqual([{ id: second.id, size: 1 }]);

  const { outcome, evidence } = await judge({ base: [HOLDS], result: [HOLDS] }, { hasRoom: false });
  expect(outcome).toBe("verified missingPictures");
  expect(listWarnings(evidence)[0].names).toEqual([expect.stringContaining("only 50 MB of pictures")]);
});

test("a faint change is found and enclosed, and what is no picture of the same size is not compared", async () => {
  const draw = (width, ...points) => {
    const png = new PNG({ width, height: 10 });
    png.data.fill(255);
    for (const [x, y] of points) png.data.fill(240, 4 * (y * width + x), 4 * (y * width + x) + 3);
    return PNG.sync.write(png).toString("base64");
  };
  expect((await comparePictures(draw(20), draw(20, [3, 8], [12, 2]))).change.area).toEqual({
    x: 3,
    y: 2,
    width: 10,
    height: 7,
  });
  expect(await comparePictures(draw(20), draw(20))).toEqual({ change: { width: 20, height: 10 } });
  for (const other of [draw(21), "AA==", draw(20).slice(0, 60)])
    expect(await comparePictures(draw(20), other)).toBeUndefined();
});
