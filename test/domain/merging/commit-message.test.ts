import { expect, test } from "vitest";
import { buildCommitMessage } from "../../../src/domain/merging/commit-message";

const LONG =
  "Please look at the export of orders, which drops the last row whenever the file has no line break at its end";
const cut = (request) => ({ id: "abc123456789", title: `${request.slice(0, 79)}…`, request });

test.each([
  [{ title: "Mend the export" }, ["It keeps the row."], "Mend the export\n\nIt keeps the row."],
  [cut(LONG), ["Keep the last row."], "Keep the last row"],
  [cut(LONG), ["Keep the row in a.csv. It was lost."], "Keep the row in a.csv\n\nKeep the row in a.csv. It was lost."],
  [cut(LONG), ["保留了最后一行。已测试。"], "保留了最后一行\n\n保留了最后一行。已测试。"],
  [cut(`/new Mend the export\n${LONG}`), ["Done."], "Mend the export\n\nDone."],
  [cut(LONG), [undefined], "Apply the changes of ticket abc12345"],
])("a commit's subject is never a cut-off request (%#)", (ticket, summaries, message) => {
  expect(buildCommitMessage(ticket, summaries)).toBe(message);
});
