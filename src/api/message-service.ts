import { addressee, unrouted, withdraw } from "../core/tickets/unrouted";
import type { messageApi } from "./message-table";
import type { Handlers, ServiceParts } from "./parts";
import type { Output } from "./table";

export function messages({ journal, device, workerModel }: ServiceParts): Pick<Handlers, keyof typeof messageApi> {
  const { view } = journal;
  return {
    withdraw: (subject) => journal.commit((transaction) => withdraw(transaction, subject)),
    unrouted: () => unrouted(view),
    async workerModel(message): Promise<Output<"workerModel">> {
      const ticket = addressee(view, message);
      const specialist = ticket?.specialist ?? message.specialist;
      const specialists = specialist ? (await device.roster()).specialists : [];
      return workerModel(ticket?.model ?? specialists.find(({ name }) => name === specialist)?.model);
    },
  };
}
