// Decides on the last benchmark. Exit 0: keep optimize.js. Exit 1: discard it.
const fs = require("node:fs");

const MARGIN = 0.9; // a smaller gain is not worth the benchmarks that confirm it

const read = (path) => JSON.parse(fs.readFileSync(path, "utf8")).time_ms;
const time = read("result.json");
const best = fs.existsSync("best.json") ? read("best.json") : null;

if (best !== null && !(time < best * MARGIN)) {
  fs.copyFileSync("optimize.best.js", "optimize.js");
  console.log(`discard: ${time.toFixed(4)} ms is not clearly under ${best.toFixed(4)} ms`);
  process.exit(1);
}
fs.copyFileSync("optimize.js", "optimize.best.js");
fs.copyFileSync("result.json", "best.json");
console.log(`keep: ${time.toFixed(4)} ms is the best so far`);
