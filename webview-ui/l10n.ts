import * as l10n from "@vscode/l10n";
import { createWording, type Translate } from "../src/client/text/wording";

l10n.config({ contents: document.getElementById("l10n")?.textContent ?? "{}" });

export const t: Translate = l10n.t;
export const words = createWording(t);
/** For dates and numbers. English follows the system's habits. */
export const locale = document.documentElement.lang === "en" ? undefined : document.documentElement.lang;
