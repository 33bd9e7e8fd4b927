import type { ApiClient } from "../../api/methods";
import { print, printJson, printToStderr } from "../../client/command-line/terminal";
import { findRuleTarget, parseRuleTerms } from "../../client/landing-rules";
import { createRuleWording } from "../../client/text/landing-rules";
import { formatInEnglish } from "../../client/text/translate";
import { DEFAULT_RULE_LINES } from "../../domain/merging/landing-rule";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { joinParagraphs } from "../../lib/text";
import type { CliApiHandler, CliHandler } from "../command";
import { QUEUE_CONTINUES_LATER, withConnection } from "../connect";
import { askYesOrNo } from "../input";
import { withIsoTime } from "../json";
import { type CliOutput, toTableOutput } from "../output";

const ruleWords = createRuleWording(formatInEnglish);

interface AddRuleFlags {
  paths: string[];
  maxLines?: string;
  yes?: boolean;
}

/** Holds no connection while it asks, so that the store is free meanwhile. */
export const handleAddRule: CliHandler<AddRuleFlags> = async (flags) => {
  const { paths, maxLines = DEFAULT_RULE_LINES, json, yes } = flags;
  const { terms, preview } = await withConnection(flags, "record", async (connection) => {
    const terms = parseRuleTerms(await findRuleTarget(connection), paths, Number(maxLines));
    return { terms, preview: await connection.call("previewLandingRule", terms) };
  });
  if (!json) print(joinParagraphs(...ruleWords.preview(terms, preview)));
  const saves = yes ?? (!json && (await askYesOrNo("Save this landing rule?")));
  const rule = saves && (await withConnection(flags, "record", (client) => client.call("addLandingRule", terms)));
  if (json) printJson({ rule: rule ? withIsoTime(rule) : null, preview });
  printToStderr(
    rule
      ? `Rule ${rule.id} is saved. It lands results while VS Code or \`superagent serve\` runs in this checkout, and \`superagent digest\` lists them.`
      : "Nothing was saved. To save the rule, add --yes.",
  );
};

export const handleRemoveRule: CliApiHandler = async ({ client }, rule) => {
  const withdrawn = await client.call("removeLandingRule", { rule });
  const lines = withdrawn.map((ticket) => `Ticket ${shortId(ticket)} has left the merge queue, and waits for you.`);
  return { json: { withdrawn }, text: ["The rule is removed.", ...lines].join("\n") };
};

export const handleRules: CliApiHandler = async ({ client }, ticket) => {
  if (ticket) return explainRules(client, ticket);
  const rules = await client.call("landingRules", {});
  const table = toTableOutput(
    rules,
    withIsoTime,
    {
      ID: ({ id }) => id,
      LINES: ({ maxLines }) => String(maxLines),
      BRANCH: ({ branch }) => branch,
      CHECKOUT: ({ checkout }) => checkout,
    },
    ({ patterns }) => patterns.join(", "),
  );
  return rules.length > 0 ? table : { ...table, text: "You have no landing rule, so every result waits for you." };
};

async function explainRules(client: ApiClient, ticket: string): Promise<CliOutput> {
  const answers = await client.call("askLandingRules", { ticket });
  const lines = answers.map(({ rule, refusal }) =>
    refusal ? `Rule ${rule} leaves this to you. ${ruleWords.refusal(refusal)}` : `Rule ${rule} allows it.`,
  );
  return {
    json: answers,
    text: lines.join("\n") || "You have no landing rule, or the ticket has no result that waits.",
  };
}

export const handleDigest: CliApiHandler<{ dismiss?: boolean }> = async ({ client, flags }) => {
  const entries = await client.call("landingDigest", {});
  const newest = entries.at(-1);
  if (!newest) return { json: [], text: "Your rules have landed nothing new." };
  if (flags.dismiss) await client.call("dismissLandingDigest", { upTo: newest.id });
  return toTableOutput(
    entries,
    withIsoTime,
    {
      ID: ({ ticket }) => shortId(ticket),
      RULE: ({ rule }) => rule,
      STATE: ({ state }) => ruleWords.digestState(state),
      LINES: ({ lines }) => String(lines),
      TITLE: ({ title }) => title,
    },
    ({ ticket, state, pull }) => (state === "landed" ? `superagent undo ${shortId(ticket)}` : (pull?.url ?? null)),
  );
};

export async function reportQueuedByRule(client: ApiClient, tickets: Ticket[]): Promise<void> {
  // A host of an earlier release has no merge queue, and gives no result a review.
  if (!tickets.some(({ review }) => review)) return;
  for (const { ticket, rule } of (await client.call("mergeQueue", {})).entries)
    if (rule !== undefined && tickets.some(({ id }) => id === ticket))
      printToStderr(`Rule ${rule} has queued ticket ${shortId(ticket)} to land. ${QUEUE_CONTINUES_LATER}`);
}
