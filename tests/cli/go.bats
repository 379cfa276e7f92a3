#!/usr/bin/env bats
# Stacks in Go.
load ../helpers
load stacks
load runtimes

@test "Go gives a usable core, and the fault that its runtime caught" {
  needs go
  cp "$TESTS/subjects/others/panic.go" .
  GOCACHE=$BATS_FILE_TMPDIR/go go build -o panic panic.go
  crash env GOTRACEBACK=crash ./panic 2>log
  shows '.capture.core == "complete" and .modules[0].stored' 'any(.threads[0].frames[]; .function // "" | test("^runtime\\."))'
  finds null-dereference '.findings[0].summary | test("main.checkOut .panic.go:8")'
  plaintext_of memory | tar -xO logs/stderr | grep -q main.checkOut
}

@test "a stripped Go program has the frames of its fault, as its unstripped twin has" {
  needs go
  cp "$TESTS/subjects/others/panic.go" .
  GOCACHE=$BATS_FILE_TMPDIR/go go build -o panic panic.go
  strip -o stripped panic
  for program in panic stripped; do
    crash env GOTRACEBACK=crash ./$program 2>log
    inquest stack --json "$bundle" | jq -r '.threads[0].frames[].pc' | uniq >$program.pcs
  done
  # The last is the runtime's goexit, which nothing calls.
  diff <(head -n -1 panic.pcs) <(head -n "$(($(wc -l <panic.pcs) - 1))" stripped.pcs)
}
