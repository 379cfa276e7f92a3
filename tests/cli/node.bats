#!/usr/bin/env bats
# Stacks in JavaScript.
load ../helpers
load stacks
load runtimes

@test "node has the frames that gdb finds, and JIT frames are named from its perf map" {
  needs_optional node
  crash node --perf-basic-prof --interpreted-frames-native-stack \
    -e 'function checkOut() { process.abort() } checkOut()' 2>/dev/null
  rm -f "/tmp/perf-$(label | jq .pid).map"
  agrees_with_gdb
  shows 'any(.threads[0].frames[]; .jit and (.function | test("checkOut")))' 'all(.gaps[]; .what != "binary")'
}
