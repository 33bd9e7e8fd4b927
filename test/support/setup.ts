import { setFlagsFromString } from "node:v8";
import fc from "fast-check";

fc.configureGlobal({ seed: 20_261_225, numRuns: 60 });
// As in the command line: few tests run long enough to repay optimising SQLite.
setFlagsFromString("--wasm-tiering-budget=200000000");
