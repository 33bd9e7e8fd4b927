import * as vscode from "vscode";
import type * as z from "zod";
import { describeZodError, getErrorMessage } from "../../lib/errors";
import { sanitizeLine } from "./sanitize";

const STATUS_MESSAGE_MS = 4000;

// VS Code resolves a notification's promise only when the notification is closed, so these do not wait for it.

export function showInfo(text: string): void {
  void vscode.window.showInformationMessage(text);
}

export function showWarning(text: string): void {
  void vscode.window.showWarningMessage(text);
}

export function showError(error: unknown, maxChars = 600): void {
  void vscode.window.showErrorMessage(sanitizeLine(getErrorMessage(error), maxChars));
}

export function showInStatusBar(text: string): void {
  vscode.window.setStatusBarMessage(text, STATUS_MESSAGE_MS);
}

/** Asks in a modal dialog, and returns whether the person pressed `button`. */
export async function confirmInDialog(question: string, button: string, detail?: string): Promise<boolean> {
  return Boolean(await vscode.window.showWarningMessage(question, { modal: true, detail }, button));
}

/** Shows a notification with a progress bar until `work` ends. */
export function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title }, work);
}

export async function openAsDocument(content: string, language = "plaintext"): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language, content }));
}

const contextKeys = new Map<string, boolean>();

/** Sets a context key, which the `when` clauses and the walkthrough in package.json read. */
export async function setContextKey(key: string, value: boolean): Promise<void> {
  // Each message takes the window's time, and the status bar sets its keys at every change of the store.
  if (contextKeys.get(key) === value) return;
  contextKeys.set(key, value);
  await vscode.commands.executeCommand("setContext", `superagent.${key}`, value);
}

/** Makes an input box's `validateInput` from a schema. */
export function validateWith(schema: z.ZodType): (text: string) => string | undefined {
  return (text) => {
    const { error } = schema.safeParse(text);
    return error && describeZodError(error);
  };
}
