import { call, calls, decide, finish, write } from "./endpoint";
import { makeRepository } from "./repository";

// A small real project, and Workers for it.

const CART = `export function total(items) {
  return items.reduce((sum, { price }) => sum + price, 0);
}

export function format(amount) {
  return "$" + amount;
}
`;

const check = (name, actual, expected) => `import assert from "node:assert/strict";
import { ${name} } from "../cart.js";

assert.equal(${actual}, ${expected});
`;

export const makeShop = (files = {}) =>
  makeRepository({
    "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
    "cart.js": CART,
    "README.md": "# Shop\n",
    "test/total.js": check("total", "total([{ price: 2, count: 1 }])", 2),
    ...files,
  });

const edit = (old, replacement) => ["edit", { path: "cart.js", old, new: replacement }];

export const SHOP_WORK = {
  "ignores quantities": [
    write("test/quantity.js", check("total", "total([{ price: 2, count: 3 }])", 6)),
    call("reproduce", { command: "node test/quantity.js" }),
    calls(edit("{ price }) => sum + price", "{ price, count }) => sum + price * count")),
    finish("The total now multiplies each price by its quantity."),
  ],
  "two decimals": [calls(edit('"$" + amount;', '"$" + amount.toFixed(2);')), finish("Prices show with two decimals.")],
  euros: [
    calls(edit('"$" + amount;', '"€" + amount;')),
    finish("Prices show in euros."),
    call("start", {
      command: `sed -i -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d' -e 's/"[$]"/"€"/' cart.js`,
    }),
    finish("Kept both the euros and the two decimals."),
  ],
  "default to 1": [calls(edit("{ price, count }", "{ price, count = 1 }")), finish("A missing quantity counts as 1.")],
  coupons: [call("ask", { question: "Can a customer use two coupons at once?", options: ["Yes", "No"] })],
  "free shipping": [calls(edit(", 0);", ", -5);")), ...Array(3).fill(finish("Orders now ship for free."))],
  checkout: [call("plan", { text: "1. Add `checkout.js`, which uses `total`.\n2. Test an empty and a full cart." })],
  "exchange rates": [{ status: 400, message: "The request was refused." }],
};

/** Titles each ticket with its request. */
export const shopRouter = ({ triggers }) =>
  decide(
    ...triggers.map(({ id, text }) =>
      text.includes("lunch")
        ? { trigger: id, action: "ignore", reason: "Chatter, with no request in it." }
        : { trigger: id, action: "accept", scope: "Only what it asks for.", reason: "A request for a change." },
    ),
  );

/** A language server for each of the shop's tickets would take longer than their work. */
export const WITHOUT_SERVERS = { "superagent.languageServers": { none: { command: [], extensions: [".js"] } } };
