import type { JournalEvent } from "../event";
import { CHAT_CHANNELS, isLocalChannel, isSenderAllowed, type Trigger } from "../messages/trigger";
import { type Need, needChoice, needId } from "../tickets/need";
import { describeFullMemory, type Note, NoteText } from "./note";

const MAX_PROPOSALS = 20;
const QUOTE_OR_QUESTION = /["“”«「『<>[\]]|(^|\s)['‘]|[?？:：]$/;
const LASTING_RULE_WORDS =
  /\b(remember|from now on|in future|always|never)\b|记住|記住|以后|今后|一律|覚えて|今後|これからは/i;

/** A model's note waits for a person's approval, unless it is a rule that an allowed person has just stated. */
export function proposeNote(notes: Note[], proposal: Omit<Note, "status">, source?: Trigger): JournalEvent[] {
  const { text, specialist } = proposal;
  if (notes.some((note) => note.text === text && (note.specialist ?? specialist) === specialist)) return [];
  if (source && isSendersOwnRule(source, text)) {
    const note: Note = { ...proposal, status: "active", from: source.from };
    if (!describeFullMemory(notes, note)) return [{ type: "note.saved", note }];
  }
  if (notes.filter(({ status }) => status === "proposed").length >= MAX_PROPOSALS) return [];
  return [
    { type: "note.saved", note: { ...proposal, status: "proposed" } },
    { type: "need.raised", need: createNoteNeed(proposal) },
  ];
}

export function createNoteNeed({ id, text }: Pick<Note, "id" | "text">): Need {
  const choices = [needChoice("allow", "Remember"), needChoice("deny", "Discard")];
  return { id: needId.note(id), kind: "note", note: id, text, choices };
}

/**
 * Only a chat message's first line counts, because what follows may be pasted. The rule must run from the start of a
 * sentence to the end of the line, because part of a rule can mean its opposite.
 */
function isSendersOwnRule(trigger: Trigger, text: string): boolean {
  const { sender, overheard, admitted, handedOver, channel } = trigger;
  const isFromAllowedPerson = isSenderAllowed(trigger) && !sender?.bot && !admitted && !handedOver;
  // On forges and in email, a first line can be a file's name or a forwarded subject.
  const isTyped = isLocalChannel({ channel }) || CHAT_CHANNELS.includes(channel);
  if (!isTyped || !isFromAllowedPerson || overheard) return false;
  const line = NoteText.safeParse(trigger.text.trim().split("\n", 1)[0]).data;
  if (!line?.endsWith(text) || QUOTE_OR_QUESTION.test(line) || !LASTING_RULE_WORDS.test(text)) return false;
  return /^$|^[^:：]*([.!?] |[。！？] ?)$/.test(line.slice(0, -text.length));
}
