import { afterAll, test } from "vitest";
import { runSeed } from "./scenario";

// `SEEDS=1-2000 npm run test:merging` is the long mode, and `SEEDS=7` replays one seed.
const [first, last = first] = (process.env.SEEDS ?? "1-6").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const counts = {};

test.skipIf(process.platform === "win32").each(seeds)(
  "seed %i: the person's work is kept, what lands is what was listed, and each message is true",
  (seed) => runSeed(seed, counts),
  600_000,
);

afterAll(() => process.env.SEEDS && console.log(counts));
