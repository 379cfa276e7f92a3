#!/usr/bin/env bats
# Stacks in Go. The oracle is what the runtime prints on SIGQUIT, or as it dies.
load ../helpers
load stacks
load runtimes
load go

@test "Go gives a usable core, and the fault that its runtime caught" {
  build "$OTHERS/panic.go"
  crash env GOTRACEBACK=crash ./shop 2>log
  shows '.capture.core == "complete" and .modules[0].stored' 'any(.threads[0].frames[]; .function // "" | test("^runtime\\."))'
  finds null-dereference '.findings[0].summary | test("main.checkOut .panic.go:8")'
  plaintext_of memory | tar -xO logs/stderr | grep -q main.checkOut
}

@test "a stripped Go program has the frames of its fault, as its unstripped twin has" {
  build "$OTHERS/panic.go"
  strip -o stripped shop
  for program in shop stripped; do
    crash env GOTRACEBACK=crash ./$program 2>log
    inquest stack --json "$bundle" | jq -r '.threads[0].frames[].pc' | uniq >$program.pcs
  done
  diff shop.pcs stripped.pcs
  shows '.threads[0] | .stack_complete and any(.frames[]; .function == "main.checkOut" and .line == 8)'
}

@test "each goroutine has the frames, the wait reason and the creator that the runtime prints" {
  for flags in '' '-ldflags=-s -w' -buildmode=pie -trimpath; do
    build "$SUBJECTS/parked.go" ${flags:+"$flags"}
    park
    like_dump 40
    shows ".runtime | .name == \"Go\" and .version == \"$(go env GOVERSION | cut -c3-)\"" \
      'all(.gaps[]; .what != "runtime")' 'all(.threads[]; .stack_complete)' \
      'any(.tasks[].frames[]; .function == "main.inlined" and .inlined)' \
      'all(.tasks[].frames[]; (.standard // false) == (.function | startswith("main.") | not))'
  done
}

@test "like goroutines are grouped, their own frames come first, and each says what it waits for" {
  build "$SUBJECTS/parked.go"
  park
  run -0 inquest show "$bundle"
  says '^Runtime +Go 1\.' '30 goroutines.*chan receive.*main.receive \(parked.go:23\) < main.inlined'
  run -0 inquest stack "$bundle"
  says 'created by main.main' '\(3 frames of the runtime, in runtime.chanrecv1\)'
  never_says 'runtime.chanrecv1 \('
  run -0 inquest stack --native "$bundle"
  says 'runtime.chanrecv1 \('
  waits_in() { echo "first(.tasks[] | select(any(.frames[]; .function == \"main.$1\"))).waits_for"; }
  shows "$(waits_in '(*order).lock') == {kind: \"mutex\", lock: \"$(cat ready)\", type: \"sync.Mutex\"}" \
    "$(waits_in takeOrder).type == \"chan main.order\"" "$(waits_in readShared).kind == \"rwlock\"" \
    "$(waits_in awaitGroup).type == \"sync.WaitGroup\"" "$(waits_in awaitCondition).type == \"sync.Cond\""
}

@test "goroutines are found with a core of stacks, in a PID namespace, and in an imported core" {
  needs_root
  build "$SUBJECTS/parked.go" -ldflags='-s -w'
  park unshare --pid --fork --kill-child --mount-proc
  snap --core stacks "$pid"
  stacks=$bundle
  snap "$pid"
  survives_damage
  import_again
  like_dump 40
  bundle=$stacks
  like_dump 40
  shows '(.tasks[] | select(.state == "syscall" and any(.frames[]; .function == "main.readInKernel")).tid) as $tid
    | any(.threads[]; .tid == $tid and .syscall == "read")'
}

@test "a panic has the message and the line that the runtime prints, and its message is private" {
  build "$SUBJECTS/parked.go" -ldflags='-s -w'
  for way in nil index number unlock error string; do
    crash env GOTRACEBACK=crash ./shop $way 2>log
    message=$(sed -nE 's/^(panic|fatal error): //p' log)
    line=$(grep -A1 -m1 '^main.checkOut' log | sed -nE 's/.*parked.go:([0-9]+).*/\1/p')
    inquest show --json --data "$bundle" | holds ".exception.message == \"$message\"" \
      ".exception | .function == \"main.checkOut\" and .line == $line" \
      ".findings[0].summary | contains(\"main.checkOut (parked.go:$line)\")"
  done
  keeps_private "$CANARY"
  survives_damage
}

@test "a stack goes from Go to C and back" {
  needs go
  cp "$SUBJECTS"/callback.{go,c} .
  printf 'module shop\n' >go.mod
  GOCACHE=$BATS_FILE_TMPDIR/go CGO_ENABLED=1 CC=gcc go build -o shop .
  background ./shop
  eventually test -e ready
  snap "$pid"
  stack_has 'inner .*main.callBack .*outer .*main.main runtime.main'
  shows 'any(.tasks[]; [.frames[].function] | index("main.callBack") and index("main.main"))'
  crash env GOTRACEBACK=crash ./shop fault 2>log
  finds null-dereference '.findings[0].summary | startswith("inner (callback.c:21)")'
}

@test "a profile of a stripped program names its own functions" {
  needs_perf
  build "$SUBJECTS/busy.go" -ldflags='-s -w'
  background ./shop
  eventually test -e ready
  profile 40 600
  run -0 inquest stack --folded "$bundle"
  says 'main.main;main.work;' 'main.work;main.(descend|allocate)'
}

@test "a busy program has no wrong stack at any moment" {
  build "$SUBJECTS/busy.go"
  background ./shop
  moments go 8 '.wrong == 0 and .right >= 6'
}

@test "an unknown version gives native frames, and a gap that names it" {
  build "$OTHERS/panic.go"
  perl -0777 -pi -e 's/(\xff Go buildinf:.{19})go1\.\d\d/$1go1.99/s' shop
  crash env GOTRACEBACK=crash ./shop 2>log
  has_gap runtime 'this is 1.99'
  shows '.tasks == null and all(.threads[].frames[]; .language == null)'
}
