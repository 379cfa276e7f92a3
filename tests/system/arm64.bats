#!/usr/bin/env bats
# kernels: arm64 arm64-16k
# Captures in an arm64 guest, which are read and debugged on this machine.
load ../helpers
load ../guest/guest

# Debian's CPython for arm64, without what it does not need to start.
make_python() {
  mkdir -p payload/usr/lib
  ln -s usr/lib payload/lib
  "$TESTS/../etc/unpack-debian" bookworm arm64 payload python3
  rm -rf payload/usr/share payload/usr/lib/*/{gconv,perl-base} payload/{bin,sbin,usr/sbin}
  cp "$TESTS/subjects/runtimes/parked.py" payload
}

setup_file() {
  local cross=$BUILD/aarch64
  cd "$BATS_FILE_TMPDIR" || return
  make_python
  GOCACHE=$PWD/go GOARCH=arm64 CGO_ENABLED=0 go build -ldflags='-s -w' -o shop "$TESTS/subjects/runtimes/parked.go"
  INQUEST_HOME=$PWD/foreign inquest run -o b -- subject null 2>/dev/null || mv b foreign
  PROGRAMS=(--add "$cross/inquest-static:/bin/inquest" --add "$cross/subjects/subject-cross:/bin/subject-static")
  boot arm64 --clock host --mem 1024 --add "$cross/subjects/exceptions-cross:/bin/exceptions" --add shop \
    --add payload --add foreign
}

# The functions of the first thread, from its innermost.
has_frames() {
  inquest stack --json "$bundle" | holds "[.threads[0].frames[].function] | join(\" \") | test(\"$1\")"
}

@test "a crash is fetched, explained, and debugged with gdb-multiarch" {
  recorded doctor 0
  scene null
  finds null-dereference '.host.arch == "aarch64"' '.threads | length == 4 and all(.stack_complete)' \
    '.capture | .method == "fetch" and .released_early and .core == "complete"'
  in_gdb 'thread apply all bt' 'p records->id'
  says 'add_to_total .* at .*faults.c:[0-9]+' 'idle_worker .* at .*threads.c' 'main .* at .*subject.c' '= 32767$'
  never_says '\?\?'
}

@test "the fetched core is the kernel's own, and that core can be imported here" {
  scene compared
  inquest open "$bundle" --core-only -o ours
  gunzip <"$OUT/compared.core.gz" >theirs
  cmp ours theirs
  bundle=$(inquest import --exe "$BUILD/aarch64/subjects/subject-cross" theirs)
  finds null-dereference '.threads | length == 3 and all(.stack_complete)'
}

@test "stacks go through a wild call, an overflow, a signal handler and an abort" {
  scene wild-call
  has_frames 'take_steps main'
  scene overflow
  finds stack-overflow
  scene handled
  finds null-dereference
  has_frames 'follow_null take_steps main'
  scene assert
  shows '.signal.abort_message | test("Assertion")' '.threads[0].stack_complete'
}

@test "run captures a crash" {
  recorded run 139
  scene run
  finds null-dereference '.capture.core == "complete"' '.threads | all(.stack_complete)'
}

@test "a snapshot has every register, whether it is copied, cloned or pre-copied" {
  for case in full:copy fork:fork "low-pause:$([ "$KERNEL" = arm64 ] && echo fork || echo precopy)"; do
    scene "${case%:*}"
    shows ".capture | .method == \"${case#*:}\" and .core == \"complete\"" \
      '.threads | length == 4 and all(.stack_complete)'
    # shellcheck disable=SC2016 # gdb expands them
    in_gdb 'thread 2' 'p/x $x9' 'p/x $v7.d.u' 'p $vg' 'p records->id'
    says '= 0x1234567890abcdef$' '= \{0x1234567890abcdef, 0x1234567890abcdef' '^\$3 = [1-9]' '= 65535$'
  done
}

@test "injected calls leave the registers, signals and calls of the process as they were" {
  recorded checks 0
  says '^State:.[SR]' '^TracerPid:.0$'
  scene checks
  shows '.capture.method | IN("fork", "precopy")'
}

@test "a deadlock, a profile and a watch are read" {
  scene deadlock
  finds deadlock
  scene profile
  run -0 inquest stack --folded "$bundle"
  says 'seventy [0-9]+$' 'thirty [0-9]+$'
  scene watch
  shows '.kind == "trigger"'
}

@test "a C++ exception is named" {
  scene cxx
  shows '.exception.type == "std::runtime_error"'
}

@test "Go's goroutines and its panic are read" {
  scene go
  inquest show --json --data "$bundle" | holds '.exception.message == "no customer card-4000"' \
    '.exception.function == "main.checkOut"' \
    '[.tasks[] | select(any(.frames[]; .function == "main.takeOrder"))] | length == 30' \
    '.tasks | all(.stack_complete)'
}

@test "CPython's frames are those that it prints itself" {
  scene python
  inquest stack --json "$bundle" | jq --slurpfile theirs "$OUT/stacks.json" '{theirs: $theirs[0],
    ours: [.threads[] | select(.stack_complete) | {key: (.tid | tostring),
      value: [.frames[] | select(.language == "python") | [.function, .file, .line]]}] | from_entries}' |
    holds '.theirs | length == 6' '. as $both | all(.theirs | keys[]; $both.ours[.] == $both.theirs[.])'
  shows '[.threads[].waits_for | select(.type == "threading.Lock")] | length >= 3'
}

@test "a bundle of x86-64 is read on arm64" {
  recorded foreign 0
  says 'null-dereference: add_to_total \(faults.c:[0-9]+\)'
}
