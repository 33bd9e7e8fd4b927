const claimed = new Set<string>();

/** The lowest number that no other live sandbox of this cache has. It is free again once the sandbox has `closed`. */
export function claimSlot(cache: string, closed: Promise<void>): number {
  let slot = 0;
  while (claimed.has(`${slot} ${cache}`)) slot++;
  claimed.add(`${slot} ${cache}`);
  void closed.then(() => claimed.delete(`${slot} ${cache}`));
  return slot;
}
