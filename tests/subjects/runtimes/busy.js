// Never rests. The line of each call names its callee, so a stack can be checked against this.
const fs = require('fs');

function leaf(n) {
  let total = 0;
  for (let i = 0; i < n; i++)
    total += i * i % 7;
  return total;
}

function fail(n) {
  throw leaf(n);
}

function recover(n) {
  try {
    return fail(n);
  } catch (error) {
    return leaf(n);
  }
}

function* produce(n) {
  for (let i = 0; i < n; i++)
    yield leaf(i);
}

function descend(n) {
  if (n > 0)
    return descend(n - 1) + 1;
  return leaf(100);
}

function rank(a, b) {
  return leaf(a) - leaf(b);
}

function work() {
  for (let round = 0; ; round++) {
    globalThis.kept = `${descend(round % 9)}`;
    globalThis.kept = [...produce(4)];
    globalThis.kept = [30, 10, 20].sort(rank);
    if (round % 64 === 0)
      recover(5);
  }
}

fs.writeFileSync('ready', '');
work();
