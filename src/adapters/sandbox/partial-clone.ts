// A partial clone fetches objects when git first needs them. In a sandbox, git runs our remote helper instead, which
// passes the objects' ids through the executor server to the runtime. The runtime fetches them into the repository.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { createInterface } from "node:readline";
import { getErrorMessage } from "../../lib/errors";
import { toOneLine } from "../../lib/text";

export const REMOTE_HELPER_NAME = "superagent";
export const OBJECTS_PORT_VARIABLE = "SUPERAGENT_OBJECTS_PORT";

/** The script speaks the gitremote-helpers protocol. The executor server answers with an empty line, or an error. */
export const REMOTE_HELPER_SCRIPT = `#!/bin/sh
while read -r command id _; do
  case $command in
    capabilities) printf 'fetch\\noption\\n\\n' ;;
    option) echo ok ;;
    list) echo ;;
    fetch) ids="$ids $id" ;;
    *)
      [ -n "$ids" ] || exit 0
      problem=$(echo "$ids" | socat -t 600 - "TCP:127.0.0.1:$${OBJECTS_PORT_VARIABLE}") || exit 1
      [ -z "$problem" ] || { echo "$problem" >&2; exit 1; }
      ids=
      echo ;;
  esac
done
`;

/** Runs in the executor server, and returns the port on which the remote helper reaches it. */
export async function listenForRemoteHelper(fetchObjects: (ids: string[]) => Promise<unknown>): Promise<number> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    createInterface({ input: socket })
      .on("error", () => undefined)
      .once("line", (line) => {
        void fetchObjects(line.trim().split(" ")).then(
          () => socket.end("\n"),
          (error: unknown) => socket.end(`${toOneLine(getErrorMessage(error), 400)}\n`),
        );
      });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
