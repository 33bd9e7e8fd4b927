import { readFile } from "node:fs/promises";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import { messageOf, Refusal } from "../domain/refusal";
import { type Configuration, configure, endpointModel, unavailableModel } from "../host/configuration";
import { Connection } from "../host/connection";
import { secretNames } from "../host/secrets";
import { resolveSettings, variable } from "../host/settings";
import { findSite, homeFolder } from "../host/site";
import { remark } from "./output";

export interface CommonOptions {
  repo?: string;
  config?: string;
  json?: boolean;
}

export async function loadConfiguration({ config }: CommonOptions): Promise<Configuration> {
  const settings = resolveSettings(config === undefined ? {} : await readSettingsFile(config), process.env);
  const model =
    settings["superagent.model.provider"] === "vscode"
      ? unavailableModel(
          "VS Code's language models work only inside VS Code. Open this repository there, or use an endpoint.",
        )
      : endpointModel(settings, variable(process.env, "SUPERAGENT_API_KEY"));
  const secrets = ["SUPERAGENT_API_KEY", ...secretNames(settings)].map(
    (name) => [name, variable(process.env, name)] as const,
  );
  return configure(settings, model, Object.fromEntries(secrets));
}

export async function withConnection<T>(
  options: CommonOptions,
  { working }: { working: boolean },
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const configuration = await loadConfiguration(options);
  const connection = new Connection(
    await findSite(options.repo ?? ".", homeFolder(process.env)),
    () => configuration,
    working,
  );
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}

/** Aborted by the first signal to end. A second one ends the process as usual. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => controller.abort());
  return controller.signal;
}

async function readSettingsFile(path: string): Promise<Record<string, unknown>> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Refusal(`The settings file cannot be read (${messageOf(error)}). Check the path after --config.`);
  });
  const text = new TextDecoder().decode(bytes);
  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new Refusal(
      `${path}, line ${line}: ${printParseErrorCode(error.error)}. The file must be JSON in UTF-8; comments are allowed.`,
    );
  }
  const object = z.record(z.string(), z.unknown()).safeParse(values ?? {});
  if (!object.success) throw new Refusal(`${path} must hold one JSON object, like VS Code's settings.json.`);
  if (!Object.keys(object.data).some((key) => key.startsWith("superagent")))
    remark(`${path} has no top-level key that starts with "superagent.", so it sets nothing.`);
  return object.data;
}
