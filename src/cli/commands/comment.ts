import { sendPictureComment } from "../../client/picture-comment";
import { formatInEnglish } from "../../client/text/translate";
import type { MarkedArea } from "../../domain/browser/picture-comment";
import { UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import type { CliHandler } from "../command";
import { warnIfUnhosted, withConnection } from "../connect";
import { readTextArgument } from "../input";
import { printOutput } from "../output";

export const handleComment: CliHandler<{ at: string; page?: string }> = async (flags, id, argument) => {
  const area = parseArea(flags.at);
  const text = await readTextArgument(argument);
  await withConnection(flags, "record", async (connection) => {
    const { id: ticket, evidence } = await connection.call("ticket", { ticket: id });
    const pages = evidence?.pages ?? [];
    const page = pages[Number(flags.page ?? 1) - 1];
    if (!page) throw new UserError(`The ticket's latest result has pictures of ${formatCount(pages.length, "page")}.`);
    const comment = { ticket, page, picture: "after", area, text } as const;
    const {
      id: trigger,
      status,
      thread,
    } = await sendPictureComment(connection, comment, { channel: "cli", t: formatInEnglish });
    printOutput(flags, { json: { trigger, status, thread }, text: `Trigger ${trigger} is ${status}.` });
    await warnIfUnhosted(connection);
  });
};

function parseArea(text: string): MarkedArea {
  if (!/^\d{1,5},\d{1,5}(,\d{1,5},\d{1,5})?$/.test(text))
    throw new UserError("--at takes pixels as X,Y or X,Y,WIDTH,HEIGHT, such as 120,40.");
  const [x = 0, y = 0, width = 0, height = 0] = text.split(",").map(Number);
  return { x, y, width, height };
}
