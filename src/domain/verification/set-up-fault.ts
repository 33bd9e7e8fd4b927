import * as z from "zod";
import { toOneLine } from "../../lib/text";
import { type CommandRun, hasRunFailed, listFailedTests } from "./command-run";
import { CANNOT_RUN_EXIT_CODES } from "./evidence";

/** A fault says why a repository's checks cannot run on this machine, whatever a Worker does. */
export const SetUpFault = z.object({
  cause: z.enum(["hosts", "service", "install", "program"]),
  /** By cause: the blocked hosts, the service's name, the set-up command, or the command that cannot start. */
  subject: z.string(),
  /** Holds the end of what the command printed. */
  output: z.string(),
  /** An approval would open these hosts. */
  hosts: z.array(z.string()),
});
export type SetUpFault = z.infer<typeof SetUpFault>;

const SERVICES_BY_PORT: Record<string, string> = {
  1433: "SQL Server",
  3306: "MySQL",
  5432: "PostgreSQL",
  5672: "RabbitMQ",
  6379: "Redis",
  9042: "Cassandra",
  9092: "Kafka",
  9200: "Elasticsearch",
  11211: "Memcached",
  27017: "MongoDB",
};
const CONNECTION_REFUSED =
  /ECONNREFUSED|ECONNRESET|connection.{0,40}refused|(could not|can't|cannot|unable to) connect/i;
const NO_DOCKER =
  /connect to the docker (daemon|api)|docker\.sock|valid Docker environment|working container runtime|DockerException|docker(-compose)?: (command )?not found/i;
const NO_PROGRAM = /python[\d.]*: No module named|Missing script:|error: Failed to spawn|^Command not found:/m;

/** Returns a fault if a run failed because of this machine or the project's set-up, and not because of the code. */
export function findSetUpFault(run: CommandRun): SetUpFault | undefined {
  if (!hasRunFailed(run)) return undefined;
  const setUp = run.setUp?.exitCode ? run.setUp : undefined;
  const messages = listFailedTests(run).map(({ message }) => message);
  const service = findMissingService([...messages, run.errors.length > 0 ? run.text : ""].join("\n"));
  if (service || (!setUp && run.errors.length === 0)) return service;
  const { text } = setUp ?? run;
  const output = toOneLine(text.slice(-400), 400);
  // The sandbox also blocks tools' telemetry, so only a host that the output names counts as the cause.
  const hosts = run.blocked.filter((host) => text.includes(host.replace(/:\d+$/, "")));
  if (hosts.length > 0) return { cause: "hosts", subject: hosts.join(", "), output, hosts };
  if (setUp) return { cause: "install", subject: setUp.command, output, hosts };
  const started = !CANNOT_RUN_EXIT_CODES.includes(run.exitCode ?? 0) && !NO_PROGRAM.test(text);
  return started ? undefined : { cause: "program", subject: run.command, output, hosts };
}

function findMissingService(output: string): SetUpFault | undefined {
  if (NO_DOCKER.test(output)) return { cause: "service", subject: "Docker", output: "", hosts: [] };
  const refusals = output.split("\n").filter((line) => CONNECTION_REFUSED.test(line));
  const numbers = refusals.flatMap((line) => line.match(/\b\d{4,5}\b/g) ?? []);
  const port = numbers.find((number) => number in SERVICES_BY_PORT);
  if (!port) return undefined;
  const host = `localhost:${port}`;
  return { cause: "service", subject: `${SERVICES_BY_PORT[port]} (${host})`, output: "", hosts: [host] };
}

export function describeSetUpFault({ cause, subject, output, hosts }: SetUpFault): string {
  const texts = {
    hosts: `The project's checks need ${subject}, which the sandbox blocks.`,
    service: `The project's tests need ${subject}. ${hosts.length > 0 ? "Start it, and allow the sandbox to reach it." : "The sandbox cannot reach it: leave those tests out of the verify command, or go on without it."}`,
    install: `The set-up command \`${subject}\` fails even without any ticket's changes. Correct it, or run \`superagent init\` to find one that works.`,
    program: `The verify command \`${subject}\` cannot start. Install what it lacks, or run \`superagent init\` to find one that works.`,
  };
  return output ? `${texts[cause]} It printed: ${output}` : texts[cause];
}
