const claimedSlots = new Set<string>();

/** The lowest number that no other live sandbox of this cache has. It is free again once the sandbox has `closed`. */
export function claimCacheSlot(cache: string, closed: Promise<void>): number {
  let slot = 0;
  while (claimedSlots.has(`${slot} ${cache}`)) slot++;
  claimedSlots.add(`${slot} ${cache}`);
  void closed.then(() => claimedSlots.delete(`${slot} ${cache}`));
  return slot;
}
