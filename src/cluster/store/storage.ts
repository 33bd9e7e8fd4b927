import { blobId, toOwnerPrefix } from "../../adapters/disk/file-blobs";
import type { RepositoryStorage } from "../../adapters/disk/store-folder";
import type { Checkout } from "../../adapters/git/checkout";
import { GitObjects } from "../../adapters/git/objects";
import { isCloneOf } from "../../client/hub";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import type { PostgresDatabase } from "./database";
import { PostgresLog } from "./log";

/** The view's snapshot is kept in PostgreSQL, because a copy on a standby's disk would outlive an erasure. */
const VIEW_SNAPSHOT_BLOB = "view";

export interface NamedBlobs {
  get(name: string): Promise<Buffer | undefined>;
  put(name: string, bytes: Uint8Array): Promise<void>;
  delete(name: string): Promise<void>;
  listNames(prefix: string): Promise<string[]>;
}

export type PostgresStorage = RepositoryStorage & { blobs: NamedBlobs };

/** `repository` is the repository's first commit. */
export type StoreIdentity = { id: string; repository: string };

/** Only a process that holds the database's write lock may write to this storage. */
export async function openPostgresStorage(database: PostgresDatabase): Promise<PostgresStorage> {
  const get = async (name: string): Promise<Buffer | undefined> =>
    (await database.query<{ bytes: Buffer }>("SELECT bytes FROM superagent_blobs WHERE name = $1", [name]))[0]?.bytes;
  const put = async (name: string, bytes: Uint8Array): Promise<void> => {
    const upsert = "INSERT INTO superagent_blobs VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET bytes = $2";
    await database.query(upsert, [name, bytes]);
  };
  const remove = async (name: string): Promise<void> => {
    await database.query("DELETE FROM superagent_blobs WHERE name = $1", [name]);
  };
  const listNames = async (prefix: string): Promise<string[]> => {
    const select = "SELECT name FROM superagent_blobs WHERE starts_with(name, $1)";
    return (await database.query<{ name: string }>(select, [prefix])).map(({ name }) => name);
  };
  return {
    blobs: { get, put, delete: remove, listNames },
    journal: await PostgresLog.open(database, "journal"),
    session: memoizeAsync((id) => PostgresLog.open(database, id)),
    viewCache: {
      read: () => get(VIEW_SNAPSHOT_BLOB),
      write: (bytes) => put(VIEW_SNAPSHOT_BLOB, bytes).catch(() => undefined),
      clear: () => remove(VIEW_SNAPSHOT_BLOB),
    },
    attachments: {
      async put(bytes, owner): Promise<string> {
        const id = blobId(bytes, owner);
        await put(id, bytes);
        return id;
      },
      async get(id): Promise<Buffer> {
        const bytes = await get(id);
        if (!bytes) throw new UserError(`The attachment ${id} is not in PostgreSQL.`);
        return bytes;
      },
      delete: remove,
      listOwnedBy(owner): Promise<{ id: string; size: number }[]> {
        const select = "SELECT name AS id, length(bytes) AS size FROM superagent_blobs WHERE starts_with(name, $1)";
        return database.query(select, [toOwnerPrefix(owner)]);
      },
    },
    // PostgreSQL does not report its free disk space.
    freeBytes: () => Promise.resolve(Infinity),
  };
}

/** Ties an unused database to the checkout's repository, and refuses a database of another repository. */
export async function claimDatabase(database: PostgresDatabase, checkout: Checkout): Promise<StoreIdentity> {
  const { id, repository } = await database.readStoreInfo();
  if (repository !== null) {
    if (await isCloneOf(checkout, repository)) return { id, repository };
    throw new UserError(
      `The database belongs to the repository whose first commit is ${repository}, and ${checkout.root} is not a full clone of it. Each repository needs a database of its own.`,
    );
  }
  const objects = GitObjects.forCheckout(checkout);
  if (!(await objects.resolveCommit("HEAD")) || (await objects.isShallow()))
    throw new UserError(`A hub needs a full clone with at least one commit, and ${checkout.root} is not one.`);
  const firstCommit = await objects.runGit(["rev-list", "--max-parents=0", "--first-parent", "HEAD"]);
  await database.query("UPDATE superagent_store SET repository = $1 WHERE repository IS NULL", [firstCommit]);
  return claimDatabase(database, checkout);
}
