import { expect, test } from "vitest";
import { findProxy } from "../../src/lib/proxy";

const BOTH = { HTTP_PROXY: "http://plain:1", HTTPS_PROXY: "secure:2" };

test.each([
  ["http://api.test", BOTH, "plain:1"],
  ["https://api.test", BOTH, "secure:2"],
  ["imaps://mail.test:993", BOTH, "secure:2"],
  ["https://api.test", { HTTP_PROXY: "plain:1" }, undefined],
  ["https://api.test", { ALL_PROXY: "all:3", https_proxy: "" }, "all:3"],
  ["https://api.test", { ...BOTH, https_proxy: "lower:4" }, "lower:4"],
  ...["localhost:11434", "app.localhost", "127.0.0.2", "[::1]:8080"].map((host) => [`http://${host}`, BOTH, undefined]),
  ...["*", "api.test", ".test", "*.TEST", "other, api.test:443"].map((NO_PROXY) => [
    "https://api.test",
    { ...BOTH, NO_PROXY },
    undefined,
  ]),
  ...["pi.test", "api.test:8443", ",", "10.0.0.0/8"].map((no_proxy) => [
    "https://api.test",
    { ...BOTH, no_proxy },
    "secure:2",
  ]),
  ["https://10.1.2.3", { ...BOTH, NO_PROXY: "10.0.0.0/8" }, undefined],
  ["https://11.1.2.3", { ...BOTH, NO_PROXY: "10.0.0.0/8,fd00::/8" }, "secure:2"],
])("the proxy for %s with %j is %s", (address, env, host) => {
  expect(findProxy(address, env)?.host).toBe(host);
});

test("a variable that names no HTTP proxy is refused by its name, and its password is not shown", () => {
  expect(() => findProxy("https://api.test", { ALL_PROXY: "socks5://me:hunter2@proxy" })).toThrow(
    /^ALL_PROXY does not name an HTTP proxy(?!.*hunter2)/,
  );
});
