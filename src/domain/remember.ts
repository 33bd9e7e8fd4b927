import type { Event } from "./event";
import { lacksRoom, type Note, NoteText } from "./memory";
import { type Need, needId } from "./need";
import { isAllowed, type Trigger } from "./trigger";

const MAX_PROPOSALS = 20;
/** On a forge or in a mail, a first line can be a file's name or a forwarded subject. */
const TYPED: Trigger["channel"][] = ["editor", "cli", "slack", "feishu"];
const REPORTED = /["“”«「『<>[\]]|(^|\s)['‘]|[?？:：]$/;
const LASTING = /\b(remember|from now on|in future|always|never)\b|记住|記住|以后|今后|一律|覚えて|今後|これからは/i;

/** A model's proposal. It waits for a person, unless it is what an allowed one has asked to be kept. */
export function propose(notes: Note[], proposal: Omit<Note, "status">, source: Trigger | undefined): Event[] {
  const { text, specialist } = proposal;
  const same = notes.find((note) => note.text === text && (note.specialist ?? specialist) === specialist);
  if (same) return [];
  if (source && isOwnLastingWord(source, text)) {
    const note: Note = { ...proposal, status: "active", from: source.from };
    if (!lacksRoom(notes, note)) return [{ type: "note.saved", note }];
  }
  if (notes.filter(({ status }) => status === "proposed").length >= MAX_PROPOSALS) return [];
  return [
    { type: "note.saved", note: { ...proposal, status: "proposed" } },
    { type: "need.raised", need: noteNeed(proposal) },
  ];
}

export function noteNeed({ id, text }: Pick<Note, "id" | "text">): Need {
  return {
    id: needId.note(id),
    kind: "note",
    note: id,
    text,
    choices: [
      { id: "allow", label: "Remember" },
      { id: "deny", label: "Discard" },
    ],
  };
}

/**
 * Only a chat message's first line counts, because what follows may be pasted. And only from the start of a sentence to
 * the line's end, because a part of a rule can mean its opposite.
 */
function isOwnLastingWord(trigger: Trigger, text: string): boolean {
  const { sender, overheard, admitted, handedOver, channel } = trigger;
  if (!TYPED.includes(channel) || !isAllowed(trigger) || sender?.bot || overheard || admitted || handedOver)
    return false;
  const line = NoteText.safeParse(trigger.text.trim().split("\n", 1)[0]).data;
  if (!line?.endsWith(text) || REPORTED.test(line) || !LASTING.test(text)) return false;
  return /^$|^[^:：]*([.!?] |[。！？] ?)$/.test(line.slice(0, -text.length));
}
