#!/usr/bin/env bats
# Bundles that the first release wrote, which knew of no runtime.
load ../helpers
load ../cli/runtimes

setup_file() {
  git -C "$TESTS" cat-file -e a2d5417 || skip 'this is no git checkout'
  git -C "$TESTS/.." archive a2d5417 | tar -xC "$BATS_FILE_TMPDIR"
  make -s -j"$(nproc)" -C "$BATS_FILE_TMPDIR" BUILD=build CFLAGS=-O0
  export RELEASED=$BATS_FILE_TMPDIR/build/inquest
}

@test "an old snapshot gains its Python frames for a full reader, and still opens for a triage reader" {
  make_keys full triage
  background python3 "$SUBJECTS/parked.py"
  eventually test -e stacks.json
  "$RELEASED" snapshot --for 0 --max-pause 10m -r full.pub --triage-reader triage.pub -o old "$pid"
  inquest stack --json -i full.key old | holds '.runtime.name == "CPython"' \
    '[.threads[].frames[] | select(.function == "wait_for_lock" and .line == 16)] | length == 3'
  inquest stack --json -i triage.key old | holds '.runtime == null and (.threads | length) == 7'
}

@test "an old crash gains its goroutines and its panic" {
  cp "$TESTS/subjects/others/panic.go" .
  GOCACHE=$PWD/cache go build -ldflags='-s -w' -o panic panic.go
  run -134 "$RELEASED" run -o old -- env GOTRACEBACK=crash ./panic
  inquest show --json --data old | holds 'any(.tasks[].frames[]; .function == "main.checkOut")' \
    '.exception.message | test("nil pointer")'
}

@test "the first release reads a bundle that has a runtime's frames and a message" {
  g++ -g -O1 -o throw "$TESTS/subjects/others/throw.cpp"
  crash ./throw
  shows .exception.has_message
  "$RELEASED" verify "$bundle"
  "$RELEASED" open "$bundle" opened
  background python3 "$SUBJECTS/parked.py"
  eventually test -e stacks.json
  snap "$pid"
  run -0 "$RELEASED" stack "$bundle"
  says _PyEval_EvalFrameDefault
}

@test "the first release refuses a deduplicated or rekeyed bundle by its format, and opens a shared copy whole" {
  make_keys vendor
  configure '[store]' 'dedupe = yes'
  run -139 inquest run -- subject null
  bundle=${output##* }
  run -1 "$RELEASED" show "$bundle"
  says 'format 2'
  inquest share "$bundle" -r vendor.pub -o shared
  "$RELEASED" verify --trust home/signing.pub ./shared
  "$RELEASED" open -i vendor.key ./shared opened
  cmp "opened/sysroot$BIN/subject" "$BIN/subject"
  inquest rekey --remove "$(age-keygen -y home/identity)" -r vendor.pub
  run -1 "$RELEASED" show -i vendor.key "$bundle"
  says 'format 2'
}
