// The bundle gives this to the real logs as `node:fs/promises`. A path's first part names the process that uses it.
import { between, odds } from "./chance";

let world;
export const mount = (mounted) => (world = mounted);

const error = (code) => Object.assign(new Error(code), { code });
const EMPTY = Buffer.alloc(0);

/** After a power cut, only some of the bytes that were not synced survive, from the start. */
export function cutPower(files) {
  for (const file of files.values()) {
    file.bytes = file.bytes.subarray(0, between(Math.min(file.synced, file.bytes.length), file.bytes.length));
    file.synced = file.bytes.length;
  }
}

function locate(path) {
  const [, host, ...rest] = path.split(/[\\/]/);
  return { host: world.hosts[host], name: rest.join("/"), files: world.files };
}

async function reading(path, work) {
  const { host, name, files } = locate(path);
  if (host.dead) await new Promise(() => {});
  return work(files, name);
}

/** A write takes time, may fail half-way, and may be the last thing that its process does. */
async function writing(path, work, mayFail = true) {
  const { host, name, files } = locate(path);
  await host.clock.sleep(between(0, 2));
  const fails = mayFail && odds(world.faults.disk);
  work(files, name, fails);
  if (++world.writes === world.faults.crashAtWrite || odds(world.faults.crash)) world.crash();
  await reading(path, () => {});
  if (fails) throw world.count("failed writes", error("ENOSPC"));
}

function existing(files, name) {
  if (!files.has(name)) throw error("ENOENT");
  return files.get(name);
}

export const readFile = (path, encoding) =>
  reading(path, (files, name) => (encoding ? existing(files, name).bytes.toString() : existing(files, name).bytes));
export const readdir = (path) =>
  reading(path, (files, name) =>
    [...files.keys()].filter((key) => key.startsWith(`${name}/`)).map((key) => key.slice(name.length + 1)),
  );
export const mkdir = async () => undefined;
export const statfs = async () => ({ bavail: 1e9, bsize: 4096 });
// The bundle has code that imports these, but the simulation's runtime never reaches it.
const notSimulated = () => Promise.reject(new Error("The simulated disk has no links and no file details."));
export { notSimulated as lstat, notSimulated as realpath, notSimulated as stat };
export const writeFile = (path, text) =>
  writing(path, (files, name) => files.set(name, { bytes: Buffer.from(text), synced: 0 }));
export const truncate = (path, length) =>
  writing(
    path,
    (files, name) => files.set(name, { bytes: files.get(name).bytes.subarray(0, length), synced: length }),
    false,
  );
export const rename = (from, to) =>
  writing(to, (files, name, fails) => {
    if (fails) return;
    files.set(name, existing(files, locate(from).name));
    files.delete(locate(from).name);
  });
export const rm = (path) =>
  writing(
    path,
    (files, name) =>
      [...files.keys()].forEach((key) => (key === name || key.startsWith(`${name}/`)) && files.delete(key)),
    false,
  );

export async function open(path, flags) {
  await reading(path, (files, name) => {
    if (flags === "w" || (flags === "a" && !files.has(name))) files.set(name, { bytes: EMPTY, synced: 0 });
  });
  return {
    writeFile: (content) =>
      writing(path, (files, name, fails) => {
        const [file, bytes] = [files.get(name), Buffer.from(content)];
        file.bytes = Buffer.concat([file.bytes, fails ? bytes.subarray(0, between(0, bytes.length)) : bytes]);
      }),
    datasync: () =>
      writing(path, (files, name, fails) => fails || (files.get(name).synced = files.get(name).bytes.length)),
    read: (buffer, _offset, length, from) =>
      reading(path, (files, name) => existing(files, name).bytes.copy(buffer, 0, from, from + length)),
    sync: async () => {},
    close: async () => {},
  };
}
