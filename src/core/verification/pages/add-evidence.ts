import type { FullEvidence } from "../../../domain/verification/evidence";
import type { VerificationOutcome, VerificationRequest } from "../../../domain/verification/request";
import { joinParagraphs, toCodeBlock, truncate } from "../../../lib/text";
import type { SiteCamera } from "../../../ports/site-camera";
import type { TreeStore } from "../../../ports/tree-store";
import { describeProblem, recordPage } from "./record";
import { failsOnPage, type PageReplay, replayPages } from "./replay";

const MAX_PAGE_TEXT_LENGTH = 3000;

type LabelledOutcome = Extract<VerificationOutcome, { evidence: FullEvidence }>;

/** Adds the pictures of the pages that the author has named. Only a flow can change the label, as the author's check. */
export async function addPageEvidence(
  outcome: LabelledOutcome,
  request: VerificationRequest,
  { trees, camera }: { trees: TreeStore; camera: SiteCamera },
): Promise<LabelledOutcome> {
  const { commit, base, pages = [], mayReturn } = request;
  // Nobody would see the pictures of work that goes back to its author.
  if (pages.length === 0 || (mayReturn && outcome.problems.length > 0)) return outcome;
  const replays = await replayPages(camera, pages, { tree: commit, baseTree: base.commit });
  const problems = [...outcome.problems, ...new Set(replays.flatMap((replay) => describeForAuthor(replay) ?? []))];
  const evidence = { ...outcome.evidence, pages: [] as NonNullable<FullEvidence["pages"]> };
  for (const [index, replay] of replays.entries()) evidence.pages.push(await recordPage(camera, replay, index + 1));

  const flows = replays.flatMap(({ flow }) => flow ?? []);
  if (flows.includes("fails"))
    return { problems, evidence: { ...evidence, label: "failing", proven: false, failsOnBase: false } };
  if (evidence.label === "unchecked" && flows.length > 0) evidence.label = "checked";
  const mayProve = evidence.label === "verified" && !evidence.proven && flows.includes("fixed");
  const proves = mayProve && (await fixesWhatLands(request, trees, camera));
  return { problems, evidence: proves ? { ...evidence, proven: true, altered: [] } : evidence };
}

/** The pictures include the person's uncommitted work. That does not land, so a proof must hold without it. */
async function fixesWhatLands(request: VerificationRequest, trees: TreeStore, camera: SiteCamera): Promise<boolean> {
  const { commit, base, pages = [] } = request;
  if ((await trees.listChanges(base.head, base.commit)).length === 0) return true;
  const { tree } = await trees.merge(base.commit, commit, base.head);
  const flows = (await replayPages(camera, pages, { tree, baseTree: base.head })).map(({ flow }) => flow);
  return flows.includes("fixed") && !flows.includes("fails");
}

/** Returns what the author can mend: steps that fail on the result, or a page that their change has broken. */
function describeForAuthor(replay: PageReplay): string | undefined {
  const { page, before, after } = replay;
  const problem = describeProblem(replay, "after");
  if (problem === undefined || after.failure?.kind === "browser") return undefined;
  if (failsOnPage(after))
    return joinParagraphs(
      `The page ${page.url} does not do what your steps in \`pages\` need. ${problem}`,
      `The page's text, as data:\n${toCodeBlock(truncate(after.text, MAX_PAGE_TEXT_LENGTH))}`,
    );
  const openedBefore = before.url !== "" && before.failure?.kind !== "address" && (before.status ?? 200) < 400;
  const isBroken = after.failure !== undefined || (after.status ?? 200) >= 500;
  return openedBefore && isBroken ? `A page opens without your change, and not with it. ${problem}` : undefined;
}
