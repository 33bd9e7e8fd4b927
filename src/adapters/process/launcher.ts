// Starts the command line or one of a sandbox's programs, with the code that the build has compiled.
import { existsSync, readFileSync } from "node:fs";
import { BUNDLE_FILE, loadBundle, runBundle } from "./bundle";

// V8 can crash on code that another build of Node has compiled, even one with the same version of V8.
const compiled = `${BUNDLE_FILE}.${process.version}-${process.platform}-${process.arch}.bin`;
runBundle(loadBundle(existsSync(compiled) ? readFileSync(compiled) : undefined));
