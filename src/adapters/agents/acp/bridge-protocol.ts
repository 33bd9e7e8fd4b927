// The bridge is a small program that runs beside an agent, inside the ticket's sandbox. The runtime speaks to it in
// JSON-RPC over standard input and output. Commands can take it over, so nothing that it says is trusted.
import { Duplex } from "node:stream";
import type { MessageConnection } from "vscode-jsonrpc/node";

export interface AgentLaunch {
  command: string[];
  env: Record<string, string>;
  /** Files to write first, by their paths from `env.HOME`. */
  files: Record<string, string>;
}

/** Why the agent can no longer be spoken to, with the end of what it printed besides the protocol. */
export interface AgentExit {
  cause: "exit" | "garbage" | "flood";
  exitCode?: number;
  output: string;
}

/** Bytes of one connection in base64, or null at its end. */
export interface TunnelChunk {
  id: number;
  bytes: string | null;
}

/** One end of the tunnel that carries the connections to the bridge's loopback port. */
export class Tunnel {
  private readonly connections = new Map<number, Duplex>();

  constructor(private readonly rpc: MessageConnection) {}

  get size(): number {
    return this.connections.size;
  }

  open(id: number): Duplex {
    const send = async (bytes: string | null): Promise<void> =>
      this.rpc.sendNotification("tunnel", { id, bytes } satisfies TunnelChunk);
    const connection = new Duplex({
      allowHalfOpen: false,
      read: (): void => undefined,
      write: (bytes: Buffer, _encoding, done): void => void send(bytes.toString("base64")).then(() => done(), done),
      final(done): void {
        done();
        this.destroy();
      },
      destroy: (_error, done): void => {
        this.connections.delete(id);
        send(null).catch(() => undefined);
        done(null);
      },
    });
    this.connections.get(id)?.destroy();
    this.connections.set(id, connection);
    return connection;
  }

  receive({ id, bytes }: TunnelChunk): void {
    this.connections.get(id)?.push(bytes === null ? null : Buffer.from(bytes, "base64"));
    if (bytes === null) this.connections.delete(id);
  }

  close(): void {
    for (const connection of this.connections.values()) connection.destroy();
  }
}
