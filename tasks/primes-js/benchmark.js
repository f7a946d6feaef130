// Checks and times findPrimes. Exit 0: it ran, and result.json has the time. Exit 1: it crashed.
const fs = require("node:fs");
const { isDeepStrictEqual } = require("node:util");

const EDGES = [-1, 0, 1, 2, 3, 4, 9, 25, 49, 97, 100, 121, 961];
const [FIRST, LAST] = [5000, 5500];

fs.rmSync("result.json", { force: true }); // an earlier result must never pass for this one
const run = new Function("module", "exports", "require", fs.readFileSync("optimize.js", "utf8"));

const primes = [];
for (let n = 2; n <= LAST; n++) if (primes.every((prime) => n % prime)) primes.push(n);

function brief(value) {
  const text = String(JSON.stringify(value));
  return text.length <= 60 ? text : `${text.slice(0, 30)} ... ${text.slice(-25)}`;
}

function checkedMs(n) {
  // Loading is repeated and timed, so neither a cache nor a table built on loading can win.
  const loaded = { exports: {} };
  const start = performance.now();
  run(loaded, loaded.exports, require);
  const answer = loaded.exports.findPrimes(n);
  const ms = performance.now() - start;
  const right = primes.filter((prime) => prime <= n);
  if (!isDeepStrictEqual(answer, right)) {
    console.error(`findPrimes(${n}) must return ${brief(right)}, but returned ${brief(answer)}`);
    process.exit(1);
  }
  return ms;
}

EDGES.forEach(checkedMs);
// Other programs only ever add time, so the fastest call is the steadiest figure.
let [fastest, total] = [Infinity, 0];
for (let n = FIRST; n <= LAST && (n < FIRST + 5 || total < 300); n++) {
  const ms = checkedMs(n);
  [fastest, total] = [Math.min(fastest, ms), total + ms];
}
fs.writeFileSync("result.json", JSON.stringify({ time_ms: fastest }) + "\n");
console.log(`time_ms: ${fastest.toFixed(4)}`);
