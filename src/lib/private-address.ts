import { BlockList, isIP } from "node:net";

const PRIVATE_RANGES = new BlockList();
PRIVATE_RANGES.addAddress("0.0.0.0");
PRIVATE_RANGES.addSubnet("127.0.0.0", 8);
PRIVATE_RANGES.addSubnet("10.0.0.0", 8);
PRIVATE_RANGES.addSubnet("172.16.0.0", 12);
PRIVATE_RANGES.addSubnet("192.168.0.0", 16);
PRIVATE_RANGES.addSubnet("100.64.0.0", 10); // Tailscale and other overlay networks
PRIVATE_RANGES.addAddress("::1", "ipv6");
PRIVATE_RANGES.addSubnet("fc00::", 7, "ipv6");

const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa)$/;

/** Tells from the address alone, with no look-up, whether it is on this machine or a private network. */
export function isPrivateAddress(url: string): boolean {
  const host = new URL(url).hostname.replace(/^\[|\]$|\.$/g, "");
  const family = isIP(host);
  return family === 0 ? PRIVATE_NAME.test(host) : PRIVATE_RANGES.check(host, family === 6 ? "ipv6" : "ipv4");
}
