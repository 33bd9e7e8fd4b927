import * as vscode from "vscode";
import { type Translate, wordsIn } from "../api/words";

export const t: Translate = vscode.l10n.t;
export const words = wordsIn(t);
