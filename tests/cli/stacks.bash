# What the tests of modules, debug information and stacks share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle`

OTHERS=$TESTS/subjects/others

# Usage: like_gdb PROGRAM [OPTION]...
like_gdb() {
  python3 -B "$TESTS/cli/like_gdb.py" "$bundle" "$@"
}

# Usage: stack_has PATTERN [OPTION]...
# Some thread's functions, innermost first and with spaces between, match the pattern.
stack_has() {
  inquest stack --json "$bundle" "${@:2}" | jq -r '.threads[] | .frames | map(.function // "?") | join(" ")' >functions
  grep -qE -- "$1" functions || { cat functions; return 1; }
}

# Usage: debug_has PATTERN [OPTION]...
# Likewise for the first thread under "inquest debug".
debug_has() {
  inquest debug "$bundle" "${@:2}" -- -batch -ex 'echo STACK\n' -ex bt >backtrace 2>&1
  sed -nE '/^STACK/,$s/^#[0-9]+ +(0x[0-9a-f]+ in )?([^ ]+) .*/\2/p' backtrace | xargs | grep -qE -- "$1" ||
    { cat backtrace; return 1; }
}

# Usage: strip_to FILE DEBUG-FILE
strip_to() {
  objcopy --only-keep-debug "$1" "$2"
  objcopy --strip-all --add-gnu-debuglink="$2" "$1"
}

# Usage: import_again OPTION...
# Replaces `bundle` by an import of its core, which then has to do without the process.
import_again() {
  rm -f core
  inquest open "$bundle" --core-only -o core
  bundle=$(inquest import core "$@")
}

# Every native frame that gdb names in the crashing thread is in inquest's stack too, in the same order.
agrees_with_gdb() {
  in_gdb 'set backtrace past-main on' 'python
frame = gdb.newest_frame()
while frame and (frame.name() or gdb.solib_name(frame.pc()) or gdb.current_progspace().block_for_pc(frame.pc()) or frame.pc() < 1 << 32):
    if frame.type() == gdb.NORMAL_FRAME:
        print("pc", hex(frame.pc()))
    frame = frame.older()'
  sed -n 's/^pc //p' <<<"$output" | uniq >theirs
  inquest stack --json "$bundle" | jq -r '.threads[0].frames[].pc' | uniq >ours
  [ "$(wc -l <theirs)" -ge 3 ]
  run diff -U 1000 ours theirs
  [ "$status" = 0 ] || never_says '^\+0x' '^diff:'
}
