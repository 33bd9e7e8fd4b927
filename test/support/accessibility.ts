import axe from "axe-core";

/** Lists serious accessibility faults, by all of axe-core's rules or only by those in `runOnly`. */
export async function seriousFaults(frame, runOnly) {
  const root = frame.locator("html");
  if (await root.evaluate(() => !globalThis.axe)) await root.evaluate(`(() => { ${axe.source} })()`);
  const { violations } = await root.evaluate((html, runOnly) => {
    // The page is transparent, and axe-core cannot see what is behind its frame.
    html.style.background = `var(--vscode-${html.dataset.view === "board" ? "sideBar" : "editor"}-background)`;
    return globalThis.axe.run({ resultTypes: ["violations"], ...(runOnly && { runOnly }) });
  }, runOnly);
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.slice(0, 3).map(({ html, any }) => `${id}: ${html.slice(0, 120)} ${any[0]?.message ?? ""}`),
    );
}
