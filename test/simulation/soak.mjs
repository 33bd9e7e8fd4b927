// `npm run simulate -- FIRST [LAST]` runs those seeds. A single seed also prints its journal.
import { bundle } from "./bundle.mjs";

const [first = 1, last = first] = process.argv.slice(2).map(Number);
const { simulate } = await bundle("simulate");
const totals = { seeds: 0, failed: 0 };
for (let seed = first; seed <= last; seed++) {
  const { failure, counts, files } = await simulate(seed);
  if (first === last) for (const [name, { bytes }] of files) console.log(`${name}\n${bytes}`);
  if (failure) console.log(`Seed ${seed} fails "${failure.name}": ${failure.details}`);
  for (const [name, count] of Object.entries({ seeds: 1, failed: Number(Boolean(failure)), ...counts }))
    totals[name] = (totals[name] ?? 0) + count;
}
console.log(totals);
process.exit(Math.min(totals.failed, 1));
