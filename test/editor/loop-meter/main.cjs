// Notes each time that the extension host's event loop has been held up for over 20 ms.
const { appendFileSync } = require("node:fs");
const { performance } = require("node:perf_hooks");
const { setInterval } = require("node:timers");

exports.activate = () => {
  let last = performance.now();
  setInterval(() => {
    const late = performance.now() - last - 5;
    if (late > 20) appendFileSync(process.env.LOOP_METER, `${Math.round(late)}\n`);
    last = performance.now();
  }, 5);
};
