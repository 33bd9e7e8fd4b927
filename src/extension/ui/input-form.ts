import * as vscode from "vscode";
import type * as z from "zod";
import { validateWith } from "./dialogs";
import { t } from "./l10n";

/**
 * A series of questions under one title. If the person closes a question, it throws a `CancellationError`, which ends
 * the command without a message.
 */
export class InputForm {
  private readonly options: { title: string; ignoreFocusOut: true };

  constructor(title: string) {
    this.options = { title, ignoreFocusOut: true };
  }

  async ask(options: vscode.InputBoxOptions): Promise<string> {
    return throwIfCancelled(await vscode.window.showInputBox({ ...this.options, ...options })).trim();
  }

  /** Asks for a text that is not empty. The box starts with `initial`, if that is a string. */
  askText(prompt: string, initial?: unknown, schema?: z.ZodType): Promise<string> {
    return this.ask({
      prompt,
      value: typeof initial === "string" ? initial : "",
      validateInput: (text) => validateNotEmpty(text) ?? (schema && validateWith(schema)(text.trim())),
    });
  }

  askSecret(description: string, value?: string): Promise<string> {
    const prompt = `${description} ${t("It is kept in VS Code's secret storage.")}`;
    return this.ask({ prompt, value, password: true, validateInput: validateNotEmpty });
  }

  async pick<T extends vscode.QuickPickItem>(
    placeHolder: string,
    items: T[],
    more?: { matchOnDescription: boolean },
  ): Promise<T> {
    return throwIfCancelled(await vscode.window.showQuickPick(items, { ...this.options, placeHolder, ...more }));
  }

  async pickMany<T extends vscode.QuickPickItem>(placeHolder: string, items: T[]): Promise<T[]> {
    const options = { ...this.options, placeHolder, canPickMany: true } as const;
    return throwIfCancelled(await vscode.window.showQuickPick(items, options));
  }
}

export function validateNotEmpty(text: string): string | undefined {
  return text.trim() ? undefined : t("This cannot be empty.");
}

function throwIfCancelled<T>(answer: T | undefined): T {
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}
