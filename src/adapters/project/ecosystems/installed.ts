import which from "which";
import { commandEnvironment } from "../../process/environment";

/** Whether a Worker's command would find the program. */
export function isProgramInstalled(program: string): boolean {
  return which.sync(program, { nothrow: true, path: commandEnvironment().PATH }) !== null;
}
