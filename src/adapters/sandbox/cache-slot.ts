const claimedSlots = new Set<string>();

/** Returns the lowest number that no other running sandbox with this cache has, and frees it when `closed` resolves. */
export function claimCacheSlot(cache: string, closed: Promise<void>): number {
  let slot = 0;
  while (claimedSlots.has(`${slot} ${cache}`)) slot++;
  claimedSlots.add(`${slot} ${cache}`);
  void closed.then(() => claimedSlots.delete(`${slot} ${cache}`));
  return slot;
}
