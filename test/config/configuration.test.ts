import { expect, test } from "vitest";
import { buildConfiguration } from "../../src/config/configuration";
import { createUnavailableModel } from "../../src/config/model";
import { Settings } from "../../src/config/settings";
import { NO_SPEND } from "../../src/domain/sessions/spend";
import { findExceededLimit } from "../../src/domain/tickets/budget";

const configure = (settings = {}) => buildConfiguration(Settings.parse(settings), createUnavailableModel("None."));

test("calls to VS Code's language models are limited for a ticket and for a day, and an endpoint's are not", () => {
  const limitsAt = (calls, provider, editorCalls = calls) => {
    const { ticket, day } = configure({ "superagent.model.provider": provider }).budgets;
    return [ticket, day].map(
      (budget) => findExceededLimit(budget, { ...NO_SPEND, calls, editorCalls }, NO_SPEND)?.limit,
    );
  };
  expect(limitsAt(99, "vscode")).toEqual([undefined, undefined]);
  expect(limitsAt(300, "vscode")).toEqual(["100 calls to VS Code's models", "300 calls to VS Code's models"]);
  expect(limitsAt(300, "vscode", 0)).toEqual([undefined, undefined]);
  expect(limitsAt(300, "endpoint")).toEqual([undefined, undefined]);
});

test("a model that takes pictures is known by its name, unless the settings list them", async () => {
  const seeing = ["claude-opus-5-5", "copilot/gpt-6.1-sol", "gemini-3.8-flash", "o3", "qwen3-vl:8b", "deepseek-flash"];
  const names = [...seeing, "deepseek-v4-pro", "gpt-oss-20b", "o3-mini", "qwen3", "mine"];
  const whoSees = async (settings) => {
    const sees = await Promise.all(names.map((model) => configure(settings).seesPictures({ role: "worker", model })));
    return names.filter((_, index) => sees[index]);
  };
  expect(await whoSees({})).toEqual(seeing);
  expect(await whoSees({ "superagent.model.seesPictures": ["mine"] })).toEqual(["mine"]);
});
