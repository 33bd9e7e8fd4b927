import { call } from "./endpoint";

const SERVER = `const { readFileSync } = require("node:fs");
require("node:http")
  .createServer(({ url }, response) => {
    const file = { "/cart": "cart.html", "/about": "about.html", "/cart.css": "cart.css" }[url];
    response.writeHead(file ? 200 : 404, { "content-type": url.endsWith(".css") ? "text/css" : "text/html" });
    response.end(file ? readFileSync(file) : "Not found");
  })
  .listen(process.argv[2]);
`;

const CART = `<!doctype html>
<title>Cart</title>
<link rel="icon" href="data:," />
<link rel="stylesheet" href="/cart.css" />
<header>Corner Shop</header>
<main>
  <h1>Your cart</h1>
  <p>Apples <span>$4.00</span></p>
  <p>Bread <span>$3.50</span></p>
  <p>Cheese <span>$12.50</span></p>
  <p><b id="total">Total: $20.00</b> <button>Use coupon</button></p>
</main>
<script>
  console.error("An old warning, at " + Date.now());
  document.querySelector("button").onclick = () => (total.textContent = "Total: $" + (20 * 1.1).toFixed(2));
</script>
`;

const STYLE = `body { margin: 0; background: #f6f4ef; font: 20px sans-serif; color: #222 }
header { padding: 20px 40px; background: #1f5c4a; color: white; font-weight: bold }
main { width: 420px; margin: 40px auto; padding: 8px 32px; border-radius: 12px; background: white }
p { display: flex; align-items: center; justify-content: space-between }
button { padding: 10px 16px; border: 0; border-radius: 6px; background: #1f5c4a; color: white; font: inherit }
`;

/** A site whose coupon raises the total. */
export const CART_SITE = {
  "server.cjs": SERVER,
  "cart.html": CART,
  "cart.css": STYLE,
  "about.html": '<link rel="icon" href="data:," /><h1>About us</h1>',
};

export const siteSettings = (port = 5173) => ({
  "superagent.site": { command: `node server.cjs ${port}`, url: `http://localhost:${port}/cart` },
});

export const FIX_COUPON = call("edit", { path: "cart.html", old: "20 * 1.1", new: "20 * 0.9" });
export const COUPON_FLOW = { url: "/cart", steps: [{ click: 'button "Use coupon"', expect: "Total: $18.00" }] };
