import type { EntryOf } from "../../domain/sessions/entry";
import { toCodeBlock } from "../../lib/text";

/** What people and the Worker have said to each other, which is all that the Reviewer learns of the Worker's session. */
export class Conversation {
  entries: EntryOf<"message" | "note">[] = [];

  addMessage({ evaluation, trigger, from, text, scope, pictures }: EntryOf<"message">): void {
    this.entries.push({ kind: "message", evaluation, trigger, from, text, scope, pictures, returnable: false });
  }

  /** The message has been handed back or withdrawn, so it is no part of this ticket's work. */
  removeMessage(trigger: string): void {
    this.entries = this.entries.filter((entry) => entry.kind !== "message" || entry.trigger !== trigger);
  }

  addQuestion(question: string, options: string[] = []): void {
    this.entries.push({ kind: "note", text: `The Worker asked:\n${toCodeBlock([question, ...options].join("\n- "))}` });
  }

  addApprovedPlan(plan: string): void {
    this.entries.push({ kind: "note", text: `A person approved the Worker's plan:\n${toCodeBlock(plan)}` });
  }
}
