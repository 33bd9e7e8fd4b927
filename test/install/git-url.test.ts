import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { GREETING } from "../support/endpoint";
import { runInstalled } from "../support/install";
import { freshClone } from "../support/repository";

test("the command line, installed from a git URL, runs the main job", async () => {
  expect(await runInstalled(`git+${pathToFileURL(freshClone())}`)).toEqual(["done", GREETING]);
});
