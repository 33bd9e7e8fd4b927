import { expect, test } from "vitest";
import { sanitizeForgeMarkdown } from "../../../src/domain/replies/sanitize";

const sanitizeVisibly = (text) => sanitizeForgeMarkdown(text).replaceAll("\u200b", "·");

test.each([
  ["@all and @acme/team, but me@example.com", "@·all and @·acme/team, but me@example.com"],
  ["&#64;all <img src=x> ![a](b) 1 < 2", "&·#64;all <·img src=x> !·[a](b) 1 < 2"],
  ["`@Override`\n```\n<div> @x\n// a\n/usr/bin\n```", "`@Override`\n```\n<div> @x\n// a\n/usr/bin\n```"],
  ["a\r/merge\n```\n/close now\n```", "a\n·/merge\n```\n·/close now\n```"],
  ["Fixes #1, closes: acme/shop#2, fixes it", "Fi·xes #1, clo·ses: acme/shop#2, fixes it"],
  ['<a title="`">` @x `', '<·a title="`">` @·x `'],
  ["| `a | @all` |\n|-|-|", "| `a | @·all` |\n|-|-|"],
  ["<!-- superagent 1 2 claim -->", "<·!-- superagent 1 2 claim -->"],
])("%j is posted as %j", (text, expected) => {
  expect(sanitizeVisibly(text)).toBe(expected);
});
