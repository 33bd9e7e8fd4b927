/** Shows a ticket's page, with the form that lands it if `landing`. With no ticket, the board's first page. */
export type OpenTicket = (ticket: string | undefined, landing?: boolean) => void;
