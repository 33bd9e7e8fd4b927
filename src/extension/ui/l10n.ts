import * as vscode from "vscode";
import { createWording, type Translate } from "../../client/text/wording";

export const t: Translate = vscode.l10n.t;
export const words = createWording(t);
