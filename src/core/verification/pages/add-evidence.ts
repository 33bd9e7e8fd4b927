import { type FullEvidence, toNameList } from "../../../domain/verification/evidence";
import type { VerificationOutcome, VerificationRequest } from "../../../domain/verification/request";
import { joinParagraphs, toCodeBlock, truncate } from "../../../lib/text";
import type { SiteCamera } from "../../../ports/site-camera";
import type { TreeStore } from "../../../ports/tree-store";
import { describeProblem, recordPage } from "./record";
import { failsOnPage, isErrorPage, isServerError, type PageReplay, replayPages } from "./replay";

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
  const changes = await trees.listChanges(base.commit, commit);
  const addedFiles = changes.flatMap(({ path, change }) => (change === "added" ? path : []));
  const replays = await replayPages(camera, pages, { tree: commit, baseTree: base.commit, addedFiles });
  const problems = [...outcome.problems, ...new Set(replays.flatMap((replay) => describeForAuthor(replay) ?? []))];
  const evidence = { ...outcome.evidence, pages: [] as NonNullable<FullEvidence["pages"]> };
  for (const [index, replay] of replays.entries()) evidence.pages.push(await recordPage(camera, replay, index + 1));

  const flows = replays.flatMap(({ flow }) => flow ?? []);
  if (flows.includes("fails"))
    return { problems, evidence: { ...evidence, label: "failing", proven: false, failsOnBase: false } };
  if (evidence.label === "unchecked" && flows.length > 0) evidence.label = "checked";
  if (evidence.label !== "verified" || flows.length === 0) return { problems, evidence };

  // The pictures include the person's uncommitted work. That does not land, so the label must hold without it.
  const uncommitted = toNameList((await trees.listChanges(base.head, base.commit)).map(({ path }) => path));
  const landing = uncommitted && (await trees.merge(base.commit, commit, base.head));
  const landed = landing
    ? await replayPages(camera, pages, { tree: landing.tree, baseTree: base.head, addedFiles })
    : replays;
  if (landed.some(({ flow }) => flow === "fails"))
    return { problems, evidence: { ...evidence, label: "checked", proven: false, uncommitted } };
  const proves = landed.some(({ flow }) => flow === "fixed");
  return { problems, evidence: proves ? { ...evidence, proven: true, altered: [] } : evidence };
}

/** Returns what the author can mend: steps that fail on the result, or a page that their change has broken. */
function describeForAuthor(replay: PageReplay): string | undefined {
  const { page, before, after, flow } = replay;
  const problem = describeProblem(replay, "after");
  if (problem === undefined || after.failure?.kind === "browser") return undefined;
  if (failsOnPage(after) || flow === "fails")
    return joinParagraphs(
      `The page ${page.url} does not do what your steps in \`pages\` need. ${problem}`,
      `The page's text, as data:\n${toCodeBlock(truncate(after.text, MAX_PAGE_TEXT_LENGTH))}`,
    );
  const openedBefore = before.url !== "" && before.failure?.kind !== "address" && !isErrorPage(before);
  const isBroken = after.failure !== undefined || isServerError(after);
  return openedBefore && isBroken ? `A page opens without your change, and not with it. ${problem}` : undefined;
}
