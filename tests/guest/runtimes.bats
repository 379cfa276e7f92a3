#!/usr/bin/env bats
# A runtime's frames and message under the kernel's crash handler.
load ../helpers
load guest

setup_file() {
  GOCACHE=$BATS_FILE_TMPDIR/go CGO_ENABLED=0 go build -ldflags='-s -w' -o "$BATS_FILE_TMPDIR/shop" \
    "$TESTS/subjects/runtimes/parked.go"
  boot runtimes --add "$BATS_FILE_TMPDIR/shop"
}

@test "the handler reads the goroutines and the panic, also for a core of stacks" {
  for core in whole stacks; do
    scene $core
    inquest show --json --data "$bundle" | holds '.exception.message == "no customer card-4000"' \
      ".capture.core == \"${core/whole/complete}\"" '.exception.function == "main.checkOut"' \
      '[.tasks[] | select(any(.frames[]; .function == "main.takeOrder"))] | length == 30'
  done
}
