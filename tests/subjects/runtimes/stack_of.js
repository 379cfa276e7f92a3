// Writes its caller's stack, as Error.stack has it, to a file, and then blocks in the same call.
const fs = require('fs');
const never = new Int32Array(new SharedArrayBuffer(4));

module.exports = function recordAndBlock(file) {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, calls) => calls.slice(1).filter((call) => !call.isAsync())
    .map((call) => [call.getFunctionName(), call.getFileName(), call.getLineNumber()]);
  fs.writeFileSync(`${file}.new`, JSON.stringify(new Error().stack));
  fs.renameSync(`${file}.new`, file);
  Atomics.wait(never, 0, 0);
};
