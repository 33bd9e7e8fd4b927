import { expect, test } from "vitest";
import { withModelRetries } from "../../../src/adapters/model/retry";
import { ModelError } from "../../../src/ports/model";
import { Time } from "../../simulation/time";

test("a command with no ticket tells of an outage once, and gives up after a minute", async () => {
  const time = new Time();
  const [begin, alerts] = [time.now, []];
  const complete = () => Promise.reject(new ModelError("offline", "No network."));
  const model = withModelRetries(
    () => ({ complete }),
    time.clockOf({}),
    (alert) => alerts.push(alert),
  );
  let failure;
  model.complete({ role: "router" }, new AbortController().signal).catch((error) => (failure = error));
  while (!failure) await time.step();
  expect([failure.message, time.now - begin]).toEqual(["No network. Try again later.", 60_000]);
  expect(alerts).toEqual([expect.stringContaining("No network"), undefined]);
});
