import type { SetUpReport, SiteAttempt, SiteRecipe } from "../../../domain/verification/project";
import type { ProjectCommands } from "../../../domain/verification/request";
import type { Site } from "../../../domain/verification/site";
import { cdPrefix } from "./find-commands";

const MAX_ATTEMPTS = 3;

/** Starts a site on the last commit, and stops it again. A guessed address may be corrected. */
export type TrySite = (setUp: string | null, site: Site, address: "guessed" | "given") => Promise<SiteAttempt>;

/** Tries the site of the settings, or else the recipes until one works, and adds what it finds to the report. */
export async function findSite(
  report: SetUpReport,
  recipes: SiteRecipe[],
  settings: ProjectCommands,
  trySite: TrySite,
): Promise<SetUpReport> {
  const known = report.commands?.setUp ?? settings.setUp;
  const candidates = settings.site
    ? [{ setUp: known, site: settings.site }]
    : recipes.slice(0, MAX_ATTEMPTS).map(({ folder, command, url, setUp }) => ({
        setUp: settings.setUp ?? addSetUp(known, setUp, report),
        site: { command: cdPrefix(folder) + command, url },
      }));
  let first: SiteAttempt | undefined;
  for (const candidate of candidates) {
    const tried = await trySite(candidate.setUp, candidate.site, settings.site ? "given" : "guessed");
    const { setUp, site, problem } = tried;
    if (!problem) return { ...report, site: tried, commands: { verify: {}, ...report.commands, setUp, site } };
    first ??= tried;
  }
  return { ...report, site: first };
}

/** The set-up of the tests may not install the site, as when that is in a folder with no tests. */
function addSetUp(known: string | null, { folder, steps }: SiteRecipe["setUp"], { chosen }: SetUpReport): string {
  const own = steps.length > 0 ? cdPrefix(folder) + steps.join(" && ") : "";
  const program = steps[0]?.split(" ")[0] ?? "";
  const isInstalled = chosen.some((attempt) => attempt.folder === folder && attempt.setUp.includes(program));
  if (!known) return own;
  return isInstalled || !own ? known : `(${known}) && (${own})`;
}
