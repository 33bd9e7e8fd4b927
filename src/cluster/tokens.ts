import { createHash, randomBytes } from "node:crypto";
import * as z from "zod";
import type { Door } from "../api/hub-socket";
import { RecordVersion, STORE_VERSION } from "../domain/event";
import { parseOrRefuse, Refusal } from "../domain/refusal";
import { oneLine } from "../domain/text";
import { USER } from "../domain/trigger";
import type { Database } from "./postgres/database";
import { PostgresLog } from "./postgres/log";

export const Role = z.enum(["person", "device", "loop"]);
export type Role = z.infer<typeof Role>;

export const DOORS_OF: Record<Role, Door[]> = { person: ["api", "device"], device: ["device"], loop: ["loop"] };

export const Name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u, "A name is one word of up to 64 letters, digits, ., - and _.");

const Grant = z.object({ name: z.string(), role: Role, hash: z.hex(), at: z.number() });
export type Grant = z.infer<typeof Grant>;

const v = RecordVersion;
const Change = z.union([z.object({ v, added: Grant }), z.object({ v, revoked: z.string(), at: z.number() })]);

export function hashOf(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

/** Who may reach a hub, as it was when this was read. Its log has hashes, and is written by whoever has the database. */
export class Tokens {
  private constructor(
    private readonly log: PostgresLog,
    readonly grants: Grant[],
  ) {}

  static async read(database: Database): Promise<Tokens> {
    const log = await PostgresLog.open(database, "tokens");
    let grants: Grant[] = [];
    for (const change of z.array(Change).parse(await log.read(0, log.length)))
      grants = "added" in change ? [...grants, change.added] : grants.filter(({ name }) => name !== change.revoked);
    return new Tokens(log, grants);
  }

  /** Whoever else wants to add or revoke one waits until this session is closed. */
  static async edit(database: Database): Promise<Tokens> {
    await database.query("SELECT pg_advisory_lock(hashtext('superagent tokens'))");
    return Tokens.read(database);
  }

  /** The token is returned this once. A name's earlier tokens go on working. */
  async add(name: string, role: Role): Promise<string> {
    if (parseOrRefuse(Name, name) === USER)
      throw new Refusal(`"${USER}" stands for the one person of a single machine. Choose another name.`);
    const other = this.grants.find((grant) => grant.name === name && grant.role !== role);
    if (other) throw new Refusal(`${name} has a token as a ${other.role}. Choose another name, or revoke that.`);
    const token = `sa_${randomBytes(32).toString("base64url")}`;
    await this.log.append([{ v: STORE_VERSION, added: { name, role, hash: hashOf(token), at: Date.now() } }]);
    return token;
  }

  async revoke(name: string): Promise<void> {
    if (!this.grants.some((grant) => grant.name === name))
      throw new Refusal(`"${oneLine(name, 64)}" has no token. Look it up with \`superagent token list\`.`);
    await this.log.append([{ v: STORE_VERSION, revoked: name, at: Date.now() }]);
  }
}
