#!/usr/bin/env bats
# Stacks in JavaScript. The oracle is Error.stack in the subject.
load ../helpers
load stacks
load runtimes
load node

@test "node has the frames that gdb finds, and JIT frames are named from its perf map" {
  needs node
  crash node --perf-basic-prof --interpreted-frames-native-stack \
    -e 'function checkOut() { process.abort() } checkOut()' 2>/dev/null
  rm -f "/tmp/perf-$(label | jq .pid).map"
  agrees_with_gdb
  shows 'any(.threads[0].frames[]; .jit and (.function | test("checkOut")))' 'all(.gaps[]; .what != "binary")'
}

@test "interpreted frames are those of Error.stack, in a worker too" {
  park 0
  snap "$pid"
  like_error_stack '.lineless == 0'
  shows ".runtime | .name == \"node\" and .version == \"$(node -p process.versions.node)\"" \
    'all(.gaps[]; .what != "runtime")' 'all(.threads[]; .stack_complete)'
  keeps_private "$CANARY"
  survives_damage
  import_again
  like_error_stack '.lineless == 0'
}

@test "baseline and optimised frames are those of Error.stack" {
  park 0 --always-sparkplug
  like_error_stack '.lineless == 0'
  park 100000 --no-maglev --no-concurrent-recompilation
  like_error_stack '.lineless == 0 and .inlined > 0'
  snap "$pid"
  survives_damage
  park 5000
  like_error_stack true
}

@test "the program's own frames come first, and a triage reader has them with a core of stacks, in a PID namespace" {
  needs_root
  make_keys full triage
  wrapper=(unshare --pid --fork --kill-child --mount-proc)
  park 0
  snap --core stacks -r full.pub --triage-reader triage.pub "$pid"
  like_error_stack '.lineless == 0' -i triage.key
  run -0 inquest show -i triage.key "$bundle"
  says '^Runtime +node 2' 'recordAndBlock \(stack_of.js:11\) < inner'
  run -0 inquest stack -i triage.key "$bundle"
  says 'checkOut \(/.*/parked.js:30\)'
  never_says 'node:internal' 'Builtins_JSEntry'
}

@test "an abort is blamed on its line, in a file with other line ends and wide characters" {
  needs node
  printf '%s\r\n' '// 待' 'function checkOut() {' '  process.abort();' '}' 'checkOut();' >shop.js
  crash node shop.js 2>/dev/null
  finds abort '.findings[0].summary | contains("checkOut (shop.js:3)")'
}

@test "a profile names the program's own functions" {
  needs node
  needs_perf
  background node "$SUBJECTS/busy.js"
  eventually test -e ready
  profile 40 600
  run -0 inquest stack --folded "$bundle"
  says ';work;descend' ';leaf '
}

@test "a busy program has no wrong stack at any moment" {
  needs node
  background node "$SUBJECTS/busy.js"
  moments javascript 8 '.wrong == 0 and .right >= 6'
}

@test "an unknown version gives native frames, and a gap that names it" {
  printf '%s\n' '#include <stdlib.h>' 'extern "C" { int v8dbg_SmiTag = 0; }' \
    'namespace v8::internal { struct Version { static int major_, minor_; };' \
    'int Version::major_ = 99, Version::minor_ = 1; }' 'int main() { abort(); }' >future.cpp
  g++ -o future future.cpp
  crash ./future
  has_gap runtime 'V8 99.1'
  shows '.threads[0] | .stack_complete and all(.frames[]; .language == null)'
}
