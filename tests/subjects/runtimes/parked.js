// Usage: parked.js [ROUNDS]. Blocks some calls deep, in the main thread and in a worker, after so
// many rounds in which its functions get hot.
const { Worker, isMainThread, workerData } = require('worker_threads');
const recordAndBlock = require('./stack_of.js');

const secret = [...process.env.CANARY].join('');
const rounds = isMainThread ? Number(process.argv[2] ?? 0) : workerData;
const name = isMainThread ? 'main.stack' : 'worker.stack';

// Each round takes the same way, so that the last does not throw the optimised code away.
const ends = [];
for (let i = 0; i < 8; i++)
  ends.push(new Function('', `return ${i}`));

function inner(n) {
  return ends[n](name) + 1;
}

function 待つ(n) {
  const ahead = n + 1;
  return inner(n) + ahead;
}

class Shop {
  constructor(n) {
    this.total = this.checkOut(n);
  }

  checkOut(n) {
    return descend(3, n);
  }
}

function descend(depth, n) {
  if (depth > 0)
    return descend(depth - 1, n) + 1;
  return helpers.assigned(n);
}

const helpers = {};
helpers.assigned = function (n) {
  return 待つ(n) + secret.length;
};

function serve() {
  for (let i = 0; i < rounds; i++)
    new Shop(i % 8);
  ends[0] = recordAndBlock;
  [0].forEach((n) => new Shop(n));
}

if (isMainThread)
  new Worker(__filename, { workerData: rounds }).on('online', serve);
else
  setTimeout(serve);
