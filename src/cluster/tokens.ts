import { createHash, randomBytes } from "node:crypto";
import * as z from "zod";
import type { HubEndpoint } from "../api/transports/hub-socket";
import { RecordVersion, STORE_VERSION } from "../domain/event";
import { LOCAL_USER } from "../domain/messages/trigger";
import { parseOrThrow, UserError } from "../lib/errors";
import { toOneLine } from "../lib/text";
import type { PostgresDatabase } from "./store/database";
import { PostgresLog } from "./store/log";

export const TokenRole = z.enum(["person", "device", "loop"]);
export type TokenRole = z.infer<typeof TokenRole>;

export const ENDPOINTS_BY_ROLE: Record<TokenRole, HubEndpoint[]> = {
  person: ["api", "device"],
  device: ["device"],
  loop: ["loop"],
};

/** The name on a token, or of a device. */
export const MemberName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u, "A name is one word of up to 64 letters, digits, ., - and _.");

const TokenGrant = z.object({ name: z.string(), role: TokenRole, hash: z.hex(), at: z.number() });
export type TokenGrant = z.infer<typeof TokenGrant>;

const TokenLogRecord = z.union([
  z.object({ v: RecordVersion, added: TokenGrant }),
  z.object({ v: RecordVersion, revoked: z.string(), at: z.number() }),
]);

export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

/** A snapshot of who may connect to a hub. Only hashes are stored, and anyone with the database can add a token. */
export class HubTokens {
  private constructor(
    private readonly log: PostgresLog,
    readonly grants: TokenGrant[],
  ) {}

  static async read(database: PostgresDatabase): Promise<HubTokens> {
    const log = await PostgresLog.open(database, "tokens");
    let grants: TokenGrant[] = [];
    for (const record of z.array(TokenLogRecord).parse(await log.read(0, log.length)))
      grants = "added" in record ? [...grants, record.added] : grants.filter(({ name }) => name !== record.revoked);
    return new HubTokens(log, grants);
  }

  static async openForEditing(database: PostgresDatabase): Promise<HubTokens> {
    await database.lockTokens();
    return HubTokens.read(database);
  }

  /** Returns the new token, which cannot be read again later. The name's earlier tokens keep working. */
  async add(name: string, role: TokenRole): Promise<string> {
    if (parseOrThrow(MemberName, name) === LOCAL_USER)
      throw new UserError(`"${LOCAL_USER}" is reserved for the person who works without a hub. Choose another name.`);
    const other = this.grants.find((grant) => grant.name === name && grant.role !== role);
    if (other) throw new UserError(`${name} has a ${other.role} token. Choose another name, or revoke that token.`);
    const token = `sa_${randomBytes(32).toString("base64url")}`;
    await this.log.append([{ v: STORE_VERSION, added: { name, role, hash: hashToken(token), at: Date.now() } }]);
    return token;
  }

  async revoke(name: string): Promise<void> {
    if (!this.grants.some((grant) => grant.name === name))
      throw new UserError(`"${toOneLine(name, 64)}" has no token. \`superagent token list\` shows the names.`);
    await this.log.append([{ v: STORE_VERSION, revoked: name, at: Date.now() }]);
  }
}
