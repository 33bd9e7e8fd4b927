import type { Involvement } from "../../domain/tickets/involvement";
import { Table } from "../table";

export class InvolvementTable extends Table<Involvement> {
  ofTicket(id: string): Involvement {
    return this.find(id) ?? { id, interventions: [] };
  }
}
