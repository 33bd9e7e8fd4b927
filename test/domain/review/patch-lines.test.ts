import { expect, test } from "vitest";
import { findLineInPatch } from "../../../src/domain/review/patch-lines";

const PATCH = `diff --git a/a.txt b/a.txt
--- a/a.txt
+++ b/a.txt
@@ -1,2 +1,3 @@
+++ b/my notes.txt
 one
-two
+2
@@ -20 +21,2 @@ heading
 twenty
+last
\\ No newline at end of file
diff --git a/my notes.txt b/my notes.txt
--- /dev/null
+++ b/my notes.txt\t
@@ -0,0 +1 @@
+note
`;

test.each([
  ["a.txt", 1, { line: 1 }],
  ["a.txt", 2, { line: 2, oldLine: 1 }],
  ["a.txt", 3, { line: 3 }],
  ["a.txt", 4, undefined],
  ["a.txt", 21, { line: 21, oldLine: 20 }],
  ["a.txt", 23, undefined],
  ["a.txt", 0, undefined],
  ["my notes.txt", 1, { line: 1 }],
  ["my notes.txt", 2, undefined],
  ["other.txt", 1, undefined],
])("%s:%i is found only if the patch shows it", (path, line, expected) => {
  expect(findLineInPatch(PATCH, path, line)).toEqual(expected);
});
