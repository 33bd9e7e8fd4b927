// The file that VS Code loads. All extensions share one thread, so another thread compiles the bundle.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type * as vscode from "vscode";
import { BUNDLE_FILE, loadBundle, runBundle } from "../adapters/process/bundle";
import type * as steps from "./load-in-steps";
import type * as main from "./main";

const COMPILE = `
const { parentPort, workerData } = require("node:worker_threads");
const source = require("node:fs").readFileSync(workerData, "utf8");
parentPort.postMessage(new (require("node:vm").Script)(source, { filename: workerData }).createCachedData());`;

let extension: typeof main | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const script = loadBundle(await compileOnOtherThread().catch(() => undefined));
  // Other extensions can run between loading the bundle and running it.
  await setTimeout();
  extension = await (runBundle(script) as typeof steps).loadInSteps();
  await extension.activate(context);
}

export async function deactivate(): Promise<void> {
  await extension?.deactivate();
}

async function compileOnOtherThread(): Promise<Buffer> {
  const compiler = new Worker(COMPILE, { eval: true, workerData: BUNDLE_FILE, execArgv: [] });
  const [compiled] = (await once(compiler, "message")) as [Buffer];
  return compiled;
}
