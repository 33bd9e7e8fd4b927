import { expect, onTestFinished, test } from "vitest";
import { PageDriver } from "../../src/adapters/browser/driver/page-driver";
import { findBrowser } from "../../src/adapters/sandbox/find-browser";
import { serveWeb } from "../support/endpoint";

const PAGES = {
  "/form": `<title>Form</title><label>Name <input></label><select aria-label="Size"><option>S<option>L</select>
    <button>Save as</button><button onclick="out.textContent = document.querySelector('input').value">Save</button>
    <p id="out"></p><p>Total: 10</p><img src="/missing.png">
    <script>onkeydown = ({ key }) => key === "Escape" && (out.textContent = innerWidth + " wide " + localStorage.seen);
      localStorage.seen = Number(localStorage.seen ?? 0) + 1; console.error("Bad"); nothing()</script>`,
  "/odd": `<button onclick="this.textContent = confirm('Sure?')">Delete</button><a href="/report.csv">Get</a>
    <a href="/popup" target="_blank">Open</a><a href="/silent">Wait</a>`,
  "/slow": `<button onclick="fetch('/compiling').then(() => (this.textContent = 'Late'))">Go</button>`,
  "/spin": "<script>for (;;);</script>",
  "/popup": `<button onclick="window.close()">Close</button>`,
  "/huge": `<body><script>document.body.innerHTML = "<i>word </i>".repeat(30000); for (let n = 0; n < 99; n++) console.error(n)</script>`,
};

async function openSite(timeouts) {
  const { url } = await serveWeb(({ url: path }, response) => {
    if (path === "/report.csv") response.setHeader("content-disposition", "attachment").end("a,b");
    else if (path === "/compiling") setTimeout(() => response.end(), 6000);
    else if (path !== "/silent")
      response.writeHead(PAGES[path] ? 200 : 404, { "content-type": "text/html" }).end(PAGES[path]);
  });
  const launch = { program: findBrowser("").path, isInSandbox: false, timeouts };
  const driver = new PageDriver(launch);
  onTestFinished(() => driver.close());
  return { url, timeouts, visit: (steps, more) => driver.visit({ origin: url, steps: [steps].flat(), ...more }) };
}

const PATIENT = { loadMs: 60_000, elementMs: 30_000, hangMs: 60_000 };

/** Shortens one limit for a visit that is meant to reach it. */
async function within(site, limit, ...visit) {
  site.timeouts[limit] = 2000;
  return site.visit(...visit).finally(() => (site.timeouts[limit] = PATIENT[limit]));
}

test("steps act on a page that stays open, and the report has its text, errors and picture", async () => {
  const site = await openSite({ ...PATIENT });
  expect(await site.visit({ url: "/form" })).toMatchObject({
    title: "Form",
    status: 200,
    text: expect.stringContaining('- textbox "Name"'),
    consoleErrors: ["Bad", expect.stringMatching(/^Uncaught ReferenceError: nothing is not defined at .*form:\d/)],
    failedRequests: [`HTTP 404: GET ${site.url}/missing.png`],
  });
  const filled = await site.visit([
    { type: "Ada", into: "Name" },
    { type: "L", into: 'combobox "Size"' },
    { click: "Save", expect: "css=#out >> text=Ada", absent: "Total: 1" },
  ]);
  expect(filled).toMatchObject({ failure: undefined, consoleErrors: [], notices: [] });
  expect(filled.text).toContain('option "L" [selected]');
  expect((await within(site, "elementMs", [{ expect: "Total: 1" }, { click: "Save" }])).failure).toEqual({
    step: 0,
    kind: "expectation",
    message: "Total: 1 is not on the page.",
  });
  expect((await within(site, "elementMs", { click: "Pay" })).failure.kind).toBe("element");
  // A slow server must neither fail an expectation nor satisfy one.
  expect((await within(site, "elementMs", { url: "/slow", click: "Go", expect: "Late" })).failure).toBeUndefined();
  expect((await within(site, "elementMs", { url: "/slow", click: "Go", absent: "Late" })).failure.kind).toBe(
    "expectation",
  );
  const step = { size: "375x667", url: "/form", press: "Escape" };
  const { text, picture } = await site.visit(step, { fresh: true, picture: true });
  const png = Buffer.from(picture, "base64");
  expect([text.includes("375 wide 1"), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual([true, 375, 667]);
});

test("whatever a page or its server does, the report is bounded and says what happened", async () => {
  const site = await openSite({ ...PATIENT });
  for (const url of [`file://${import.meta.filename}`, "data:text/html,x", "chrome://version", "localhost:3000"])
    expect((await site.visit({ url })).failure).toMatchObject({
      kind: "address",
      message: expect.stringContaining("must start with http"),
    });
  expect(await site.visit({ url: "/odd", click: "Delete", expect: 'button "true"' })).toMatchObject({
    failure: undefined,
    notices: ["A dialog was accepted (confirm): Sure?"],
  });
  // On a busy machine, a download or a new window may show only in a later report.
  const reportAfter = (...steps) => expect.poll(() => site.visit(steps.splice(0)));
  await reportAfter({ click: "Get" }).toMatchObject({ notices: ["A download was not saved: report.csv"] });
  await reportAfter({ click: "Open" }).toMatchObject({ url: `${site.url}/popup`, text: '- button "Close"' });
  await reportAfter({ click: "Close" }).toMatchObject({ url: `${site.url}/odd`, failure: undefined });
  for (const step of [{ url: "/silent" }, { click: "Wait" }])
    expect(await within(site, "loadMs", step)).toMatchObject({
      url: `${site.url}/odd`,
      failure: { kind: "address", message: `${site.url}/silent did not answer within 2 s.` },
    });
  const huge = await site.visit({ url: "/huge" });
  expect([huge.text.length, huge.consoleErrors.length]).toEqual([100_000, 21]);
  expect(huge.notices).toEqual([expect.stringMatching(/^The page has 30,00\d elements/)]);
  expect((await within(site, "hangMs", { url: "/spin" })).failure).toEqual({
    step: 0,
    kind: "browser",
    message: "The page answered nothing for 2 s. Look for an endless loop.",
  });
});
