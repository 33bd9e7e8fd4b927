import { createHash } from "node:crypto";
import initSqlJs from "sql.js";
import { between, odds, pick } from "./chance";
import { Checks } from "./checks";
import { Lander } from "./landing";
import { erraticModel } from "./model";
import { People } from "./people";
import { NO_FAULTS, World } from "./world";

const CALM_MS = 3_600_000;
const LANDING_MS = 30_000;
const MAX_STEPS = 50_000;

/** In these seeds, Workers change files and a person lands their results through the merge queue. */
const hasLandings = (seed) => seed % 4 === 0;

/** Runs the simulation for one seed. If `crashAtWrite` is given, that crash is the only fault. */
export async function simulate(seed, { crashAtWrite, actions } = {}) {
  await initSqlJs();
  const world = new World(seed);
  const { time } = world;
  const people = new People(world);
  const slots = between(1, 3);
  const checks = new Checks(world, people, slots);
  // Each seed has a mix of its own, since one fault that is always there can hide another.
  const rate = (high) => pick([0, high / 4, high]);
  const faults = { crash: rate(0.02), disk: rate(0.04), device: rate(0.1), chat: rate(0.4), model: rate(0.2) };
  world.faults = crashAtWrite === undefined ? faults : { ...NO_FAULTS, crashAtWrite };
  world.observe = (what, subject) => {
    if (what === "finishing" && subject && !world.calm && odds(0.2))
      time.after(between(0, 80), () =>
        world.count("stops in a finish", pick([() => people.stop(subject), () => people.act()])()),
      );
    if (what === "command" && odds(world.faults.crash * 10)) time.after(between(0, 20), () => world.crash());
    checks.observe(what, subject);
  };
  world.boot({ "superagent.maxWorkers": slots, "superagent.passThrough": odds(0.8) }, (clock) =>
    erraticModel(world, clock),
  );

  let at = 0;
  for (let left = actions ?? between(4, 14); left > 0; left--)
    time.after((at += pick([0, 3, 500, 4000, 9000])), () => people.act());
  if (hasLandings(seed)) {
    world.lander = new Lander(world, people);
    world.lander.start();
    at += LANDING_MS;
  }
  const calmAt = time.now + at + 5000;
  void time.wait(at + 5000).then(async () => {
    Object.assign(world, { calm: true, faults: { ...NO_FAULTS, crashAtWrite } });
    for (; ; await time.wait(10_000)) {
      await people.attempt("pause", { paused: false });
      await people.attend();
    }
  });

  let steps = 0;
  for (let lookAt = calmAt; !checks.failure; steps++) {
    await time.step();
    await checks.afterStep();
    if (steps > MAX_STEPS || time.now > calmAt + CALM_MS) checks.expect("ends", false, checks.unfinished());
    if (time.now < lookAt) continue;
    if (!checks.unfinished()) break;
    lookAt = time.now + 1000;
  }
  const view = world.host?.journal.view;
  for (const ticket of view?.tickets.where("1") ?? []) checks.checkInbox(view, ticket);
  world.end();
  await checks.replay?.close();
  const trace = createHash("sha256")
    .update(Buffer.concat([...world.files.values()].map(({ bytes }) => bytes)))
    .digest("hex");
  return {
    failure: checks.failure,
    counts: { steps, writes: world.writes, ...world.counts },
    trace,
    files: world.files,
  };
}
