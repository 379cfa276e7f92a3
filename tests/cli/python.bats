#!/usr/bin/env bats
# Stacks in Python. The oracle is the subject's own traceback module.
load ../helpers
load stacks
load runtimes

# Usage: park [WORD]...
# Starts parked.py with $MODE as its argument, under the command that the words make, if any.
park() {
  background "$@" python3 "$SUBJECTS/parked.py" ${MODE:+"$MODE"}
  eventually test -e stacks.json
}

# Each thread that the subject has described has just those frames, each within a native frame.
has_its_stacks() {
  inquest stack --json "$@" "$bundle" | jq --slurpfile theirs stacks.json '{
    theirs: $theirs[0],
    ours: [.threads[] | select(.stack_complete and all(.frames[]; .pc and .module))
      | {key: (.ns_tid // .tid | tostring),
         value: [.frames[] | select(.language == "python") | [.function, .file, .line]]}]
      | from_entries}' >both.json
  holds '.theirs | length == 6' '. as $both | all(.theirs | keys[]; $both.ours[.] == $both.theirs[.])' <both.json
}

@test "each thread has the frames of its traceback, set among the native ones" {
  park
  snap "$pid"
  has_its_stacks
  shows ".runtime | .name == \"CPython\" and .version == \"$(python3 -V | cut -d' ' -f2)\"" \
    'all(.gaps[]; .what != "runtime")' \
    '.threads[] | select(any(.frames[]; .function == "numbers")) | [.frames[].language]
      | (index("python") as $first | .[$first + 1] == null) and .[-1] == null'
  keeps_private private-value-9107
  survives_damage
  import_again
  has_its_stacks
}

@test "the program's own frames come first, like threads are grouped, and --native folds nothing" {
  park
  snap --core none "$pid"
  run -0 inquest show "$bundle"
  says '^Runtime +CPython 3\.' '3 threads: .*: wait_for_lock \(parked.py:16\) < <lambda>'
  run -0 inquest stack "$bundle"
  says 'frames of the runtime, in wait\)' 'countdown \(/.*/parked.py:22\)' '待つ'
  never_says _PyEval threading.py libc
  run -0 inquest stack --native "$bundle"
  says _PyEval_EvalFrameDefault '_bootstrap \(.*threading.py' libc
  run -0 inquest report -o - "$bundle"
  says 'wait_for_lock \(/'
}

@test "a triage reader has the frames, and a core of stacks gains no heap for them" {
  make_keys full triage
  park
  snap --core stacks -r full.pub --triage-reader triage.pub "$pid"
  has_its_stacks -i triage.key
  # A stack may still have a piece of the source, but the name as a string is only in the heap.
  plaintext_of memory full.key | tr '\0' '\n' >stacks
  run -1 grep -ax wait_for_lock stacks
  snap -r full.pub "$pid"
  plaintext_of memory full.key | tr '\0' '\n' | grep -acx wait_for_lock
}

@test "a streamed core, a clone and a trigger give the same frames" {
  park
  snap --staging 0 "$pid"
  has_its_stacks
  snap --fork "$pid"
  has_its_stacks
  bundle=$(inquest watch --pid "$pid" --when 'threads > 2' --count 1 --for 0 --max-pause 10m)
  has_its_stacks
}

@test "the GIL's holder is named, also in a PID namespace, and so is who waits for it" {
  needs_root
  python3 -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: True)())' ||
    skip 'this Python has no GIL'
  MODE=gil park unshare --pid --fork --kill-child --mount-proc
  pid=$(pgrep -P "$pid")
  is_held() {
    snap --core none "$pid" && shows '.threads[0].waits_for.kind == "gil"' \
      'any(.threads[]; .syscall == "pause")' >/dev/null
  }
  eventually is_held
  has_its_stacks
  shows '(.threads[] | select(any(.frames[]; .function == "hold_gil")) | .tid) as $holder
    | .runtime.gil_holder_tid == $holder and .threads[0].waits_for.holder_tid == $holder'
  does_not_find deadlock
}

@test "a crash is blamed on the line that faulthandler gives" {
  crash python3 -X faulthandler "$SUBJECTS/parked.py" crash 2>log
  line=$(sed -n 's/.*parked.py", line \([0-9]*\) in main$/\1/p' log)
  has_its_stacks
  finds null-dereference ".findings[0].summary | startswith(\"main (parked.py:$line)\")"
}

@test "crashes in different Python functions have different fingerprints" {
  for name in load save load; do
    # Each round moves the function down by a line.
    echo >>blank
    printf '%s\n' 'import os' "def $name(): os.abort()" "$name()" | cat blank - >shop.py
    crash python3 shop.py
    label | jq -r .fingerprint >>prints
  done
  [ "$(sort -u prints | wc -l)" = 2 ]
  [ "$(head -1 prints)" = "$(tail -1 prints)" ]
}

@test "a deep recursion is folded, and keeps its outer frames" {
  crash python3 -c 'import os, sys
sys.setrecursionlimit(5000)
def down(n): return down(n - 1) if n else os.abort()
def outer(): down(2000)
outer()'
  shows '.threads[0] | .stack_complete and any(.frames[]; .recursion.times >= 1999)' \
    '[.threads[0].frames[] | select(.language) | .function][-2:] == ["outer", "<module>"]'
}

@test "a profile names the program's own functions" {
  needs_perf
  background python3 "$SUBJECTS/busy.py"
  eventually test -e ready
  profile 100 1500
  run -0 inquest stack --folded "$bundle"
  says '^<module>;work;' ';work;descend;'
  shows '.profile.top | any(.function == "leaf")'
}

@test "a busy program has no wrong stack at any moment" {
  background python3 "$SUBJECTS/busy.py"
  moments python 8 '.wrong == 0 and .right >= 6'
}

@test "a core that was imported without the interpreter gains the frames from --debug-dir" {
  park
  snap "$pid"
  shows 'any(.modules[]; .main and .build_id)' >/dev/null || skip 'this Python has no build ID'
  inquest show --json "$bundle" | jq -r '.modules[] | select(.stored) | .path' >paths
  mkdir empty supplied
  xargs -d '\n' cp -t supplied <paths
  import_again --sysroot empty
  shows '.runtime == null'
  has_its_stacks --debug-dir supplied
}

@test "an unknown version gives native frames, and a gap that names it" {
  printf '%s\n' '#include <stdlib.h>' 'const unsigned long Py_Version = 0x036301f0;' \
    'void Py_GetVersion(void) { abort(); }' 'int main(void) { Py_GetVersion(); }' >future.c
  cc -o future future.c
  crash ./future
  has_gap runtime 'this is 3.99.1'
  shows '.runtime.version == "3.99.1"' '.threads[0] | .stack_complete and all(.frames[]; .language == null)'
}
