import type { Clock } from "../../ports/clock";
import type { DeviceSettings } from "../../ports/device-settings";
import type { Toolbox } from "../../ports/toolbox";
import type { Verifier } from "../../ports/verifier";
import type { StartLanguageClient } from "../lsp/client";

export interface LocalDeviceDeps {
  settings: () => DeviceSettings;
  /** The folder of our own helper programs. */
  programs: string;
  languageClient: StartLanguageClient;
  toolbox: Toolbox;
  clock: Clock;
  verify: Verifier;
}
