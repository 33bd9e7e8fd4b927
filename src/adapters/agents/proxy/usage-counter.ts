import * as z from "zod";
import type { Spend } from "../../../domain/sessions/spend";
import { estimateTokens } from "../../../lib/tokens";
import type { ModelEndpoint } from "../../model/endpoint";
import { tryParseJson } from "../../model/json";
import { priceUsage } from "../../model/prices";
import { isJsonObject, type JsonObject, type ProxiedFormat } from "./formats";
import type { ProxiedCall } from "./read-call";

/** A picture's or a signature's length says nothing about its tokens. */
const UNCOUNTED_FIELDS = ["data", "image_url", "encrypted_content", "signature", "thoughtSignature"];
/** In any format, these fields hold what the model has written. */
const OUTPUT_FIELD = /^(text|delta|content|thinking|reasoning(_content)?|partial_json|arguments|args)$/;

const Usage = z.record(z.string(), z.unknown()).nullish().catch(undefined);
const UsageHolder = z.object({ usage: Usage }).nullish().catch(undefined);
const ReplyEvent = z.looseObject({ usage: Usage, usageMetadata: Usage, message: UsageHolder, response: UsageHolder });

/** Counts the tokens of one reply, in any format, while it passes. */
export class UsageCounter {
  private readonly reported: JsonObject = {};
  private estimatedOutputTokens = 0;

  constructor(
    private readonly call: ProxiedCall,
    private readonly format: ProxiedFormat,
  ) {}

  /** Takes one event of a stream, or a whole reply. */
  add(json: string): void {
    const event = tryParseJson(json, ReplyEvent);
    if (!event) return;
    const usage = event.usage ?? event.usageMetadata ?? event.message?.usage ?? event.response?.usage ?? {};
    // Each count is a total so far, and one that is left out or null has not changed.
    for (const [name, count] of Object.entries(usage)) this.reported[name] = count ?? this.reported[name];
    this.estimatedOutputTokens += estimateOutput(event);
  }

  /** What the provider has not reported is estimated. A reply that broke off may have only the counts from its start. */
  price(endpoint: Pick<ModelEndpoint, "prices" | "baseUrl">, isWhole: boolean): Promise<Spend> {
    const usage = this.format.readUsage(this.reported);
    const inputTokens = usage.inputTokens > 0 ? usage.inputTokens : estimateTokens(this.call.body, UNCOUNTED_FIELDS);
    // Anthropic counts one token at a reply's start.
    const isOutputKnown = isWhole && usage.outputTokens > 1;
    const outputTokens = Math.max(usage.outputTokens, isOutputKnown ? 0 : this.estimatedOutputTokens);
    const hasEstimate = inputTokens !== usage.inputTokens || outputTokens !== usage.outputTokens;
    return priceUsage({ ...usage, inputTokens, outputTokens }, hasEstimate, this.call.model, endpoint);
  }
}

function estimateOutput(value: unknown, field = ""): number {
  if (field === "args" || (typeof value === "string" && value !== "" && OUTPUT_FIELD.test(field)))
    return estimateTokens(value);
  if (!isJsonObject(value) && !Array.isArray(value)) return 0;
  return Object.entries(value).reduce((sum, [name, part]) => sum + estimateOutput(part, name), 0);
}
