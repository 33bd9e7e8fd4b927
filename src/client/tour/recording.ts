export type RecordedCall = [tool: string, parameters: Record<string, unknown>];

interface RecordedRequest {
  thread: string;
  text: string;
  /** The Router's answer. A follow-up that goes straight to its thread's ticket needs none. */
  decision?: Record<string, string>;
  /** The Worker's replies, in order. */
  steps: RecordedCall[][];
  /** The summary with which the Reviewer approves the result. */
  review?: string;
}

export const TOUR_PROJECT_FILES: Record<string, string> = {
  "README.md": "# Postbox\n\nA tiny inbox. It can recieve letters and hand them out in order.\n",
  "src/postbox.js": `const letters = [];

// Call this when you recieve a letter.
export function drop(letter) {
  letters.push(letter);
}

export function collect() {
  return letters.pop();
}
`,
  "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
  "test/postbox.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { collect, drop } from "../src/postbox.js";

test("a letter can be collected once", () => {
  drop("only");
  assert.deepEqual([collect(), collect()], ["only", undefined]);
});
`,
};

const read = (path: string): RecordedCall => ["read", { path }];
const edit = (path: string, old: string, text: string): RecordedCall => ["edit", { path, old, new: text }];
const finish = (summary: string, details?: string): RecordedCall => ["finish", { summary, details }];

const ORDER_TEST = `test("letters come out in the order in which they came", () => {
  drop("first");
  drop("second");
  assert.deepEqual([collect(), collect()], ["first", "second"]);
});

`;

const GREETING = "你好，我是 Worker，已收到任务。";

/** The tour plays this request last, and merges its result. */
export const BUG_FIX_REQUEST: RecordedRequest = {
  thread: "tour:order",
  text: "Letters come out in the wrong order: the newest is collected first.",
  decision: {
    action: "accept",
    title: "Hand letters out oldest first",
    scope: "Mend the order in which letters are collected.",
    reason: "A bug report that no ticket covers.",
  },
  steps: [
    [read("src/postbox.js"), read("test/postbox.test.js")],
    [
      edit("test/postbox.test.js", 'test("a letter', `${ORDER_TEST}test("a letter`),
      edit("src/postbox.js", "letters.pop()", "letters.shift()"),
    ],
    [finish("collect() took the newest letter. It now takes the oldest, and a new test covers the order.")],
  ],
  review: "shift() takes the oldest letter, and the new test would catch pop().",
};

export const OPENING_REQUESTS: RecordedRequest[] = [
  {
    thread: "tour:spelling",
    text: 'We spell "receive" wrong in a few places. Please fix them all.',
    decision: {
      action: "accept",
      title: 'Fix the spelling of "receive"',
      scope: "Correct this one word wherever it is misspelt. Change nothing else.",
      reason: "A request for a change that no ticket covers.",
    },
    steps: [
      [["search", { pattern: "recieve" }]],
      [edit("README.md", "recieve", "receive"), edit("src/postbox.js", "recieve", "receive")],
      [["start", { command: "git diff --stat" }]],
      [["search", { pattern: "recieve" }]],
      [
        finish(
          "Fixed both misspellings, in the README and in a comment.",
          "A second search for `recieve` finds nothing.",
        ),
      ],
    ],
    review: "Both misspellings are mended, and nothing else is changed.",
  },
  {
    thread: "tour:hello",
    text: `Create hello.txt containing ${GREETING}, read it back and report`,
    decision: {
      action: "accept",
      title: "Create hello.txt",
      scope: "Write the greeting to hello.txt and read it back.",
      reason: "Separate work, so it gets its own ticket and runs beside the other.",
    },
    steps: [
      [["write", { path: "hello.txt", content: GREETING }]],
      [read("hello.txt")],
      [finish(`Created hello.txt. It reads: ${GREETING}`)],
    ],
    review: "hello.txt holds the greeting, word for word.",
  },
  {
    thread: "tour:lunch",
    text: "Anyone up for lunch?",
    decision: { action: "ignore", reason: "Chatter between people, with no request in it." },
    steps: [],
  },
  {
    thread: "tour:hello",
    text: "Add a line to that file that says it in English",
    steps: [
      [edit("hello.txt", GREETING, `${GREETING}\nHello, I am the Worker, and I have the task.\n`)],
      [finish("Added the English line to hello.txt.")],
    ],
    review: "hello.txt holds the greeting, and its English on a second line.",
  },
];
