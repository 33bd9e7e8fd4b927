import { DEEPSEEK_URL } from "./endpoint";

export interface HostedProvider {
  id: string;
  label: string;
  baseUrl: string;
  /** The environment variable in which the provider's own tools look for its key. */
  keyVariable: string;
  /** The families of models that suit each role. They are patterns, so that a new release needs no change here. */
  suggested: { worker: RegExp; router: RegExp };
}

export const HOSTED_PROVIDERS: HostedProvider[] = [
  {
    id: "deepseek",
    label: "DeepSeek",
    baseUrl: DEEPSEEK_URL,
    keyVariable: "DEEPSEEK_API_KEY",
    suggested: { worker: /-pro$/, router: /-flash$/ },
  },
  {
    id: "anthropic",
    label: "Anthropic",
    baseUrl: "https://api.anthropic.com",
    keyVariable: "ANTHROPIC_API_KEY",
    suggested: { worker: /^claude-sonnet-/, router: /^claude-haiku-/ },
  },
  {
    id: "openai",
    label: "OpenAI",
    baseUrl: "https://api.openai.com/v1",
    keyVariable: "OPENAI_API_KEY",
    suggested: { worker: /^gpt-[\d.]+(-sol)?$/, router: /^gpt-[\d.]+-(luna|mini)$/ },
  },
  {
    id: "gemini",
    label: "Google Gemini",
    baseUrl: "https://generativelanguage.googleapis.com",
    keyVariable: "GEMINI_API_KEY",
    suggested: { worker: /^gemini-[\d.]+-pro(-preview)?$/, router: /^gemini-[\d.]+-flash$/ },
  },
  {
    id: "openrouter",
    label: "OpenRouter",
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariable: "OPENROUTER_API_KEY",
    suggested: { worker: /^anthropic\/claude-sonnet-[\d.]+$/, router: /^anthropic\/claude-haiku-[\d.]+$/ },
  },
];

export function isSameOrigin(one: string, other: string): boolean {
  return new URL(one).origin === new URL(other).origin;
}

export function findHostedProvider(baseUrl: string): HostedProvider | undefined {
  return HOSTED_PROVIDERS.find((provider) => isSameOrigin(provider.baseUrl, baseUrl));
}
