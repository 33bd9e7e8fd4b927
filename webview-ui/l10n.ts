import * as l10n from "@vscode/l10n";
import { createWording, type Translate } from "../src/client/text/wording";

l10n.config({ contents: document.getElementById("l10n")?.textContent ?? "{}" });

export const t: Translate = l10n.t;
export const words = createWording(t);
/** The locale for dates and numbers. In English it is undefined, so that the system's regional format applies. */
export const locale = document.documentElement.lang === "en" ? undefined : document.documentElement.lang;
