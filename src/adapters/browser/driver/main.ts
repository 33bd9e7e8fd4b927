// The driver's program. See ../protocol.ts.
import { mkdirSync } from "node:fs";
import { Duplex } from "node:stream";
import { RpcPeer } from "../../../lib/rpc/peer";
import type { DriverRequest } from "../protocol";
import { PageDriver } from "./page-driver";

const peer = new RpcPeer(Duplex.from({ readable: process.stdin, writable: process.stdout }));
let driver: PageDriver | undefined;

peer.onRequest(async (_name, input) => {
  const { launch, temporary, visit } = input as DriverRequest;
  // Playwright makes the profile in the temporary folder, and cannot remove it if this program is killed.
  mkdirSync(temporary, { recursive: true, mode: 0o700 });
  process.env.TMPDIR = process.env.TEMP = temporary;
  return (driver ??= new PageDriver(launch)).visit(visit);
});
void peer.closed.then(() => process.exit());
