// Starts the command line or one of a sandbox's programs, with the code that the build has compiled.
import { existsSync, readFileSync } from "node:fs";
import { BUNDLE_FILE, runBundle } from "./bundle";

// The extension's package has no compiled code, since the editor has a V8 of its own.
const compiled = `${BUNDLE_FILE}.bin`;
runBundle(existsSync(compiled) ? readFileSync(compiled) : undefined);
