#!/usr/bin/env bats
load ../helpers

# Usage: store_crash PROGRAM [MIB]
# Crashes a program of that name, with 5 MiB of memory by default, into the store, and sets `bundle`.
store_crash() {
  [ -e "$1" ] || cp "$BIN/subject-static" "$1"
  run -139 inquest run -- "./$1" "noise=${2:-5}" null
  bundle=$(inquest list -1 --json | jq -er '.[0].path')
}

listed() {
  inquest list --json | holds "$@"
}

# Usage: lists 'PROGRAM...' ARGUMENT...
lists() {
  inquest list --json "${@:2}" >listed.json
  holds "map(.program) | join(\" \") == \"$1\"" <listed.json
}

store_size() {
  cat home/store/*.inquest | wc -c
}

@test "list matches a PID, a path or a name, and takes coredumpctl's flags" {
  store_crash alpha 1
  store_crash beta 1
  store_crash alpha 1
  lists 'alpha alpha' alpha
  lists beta ./beta
  lists alpha "$(label | jq .pid)"
  lists 'beta alpha' -n 2
  lists 'alpha beta' -n2 --reverse
  lists alpha -1
  lists 'alpha beta alpha' --since 1h
  lists 'alpha beta alpha' --until 2100-01-01
  lists '' --until yesterday
  lists '' --since 2100-01-01
  run -2 inquest list --since someday
  run -0 inquest list
  says '^TIME +ID' 'crash .*SIGSEGV +complete .* beta$'
}

@test "a bundle is named by a prefix of its id, and an ambiguous one lists the candidates" {
  store_crash alpha 1
  id=$(label | jq -r .id)
  for name in "${id:0:3}" "$id" "$(basename "$bundle")"; do
    inquest show --json "$name" | holds ".id == \"$id\""
  done
  cp "$bundle" "home/store/20200101T000000Z-copy-${id:0:8}.inquest"
  run -2 inquest show "${id:0:4}"
  says copy- alpha-
  run -1 inquest show zzzz
}

@test "the fingerprint is stable across runs, and tells apart crashes that end in abort" {
  for step in null null abort abort assert double-free; do
    inquest run -- subject "$step" 2>/dev/null || true
  done
  inquest run -- subject reraise null 2>/dev/null || true
  inquest list --group --json | holds 'map(.count) | sort == [1, 1, 2, 3]' 'all(.first <= .last)'
  inquest rm "$(inquest list -1 --json | jq -r '.[0].id')"
  inquest list --group --json | holds 'any(.count == 3 and .bundles == 2)'
}

@test "max-use evicts memory before bundles, and the noisiest program first" {
  configure '[store]' 'max-use = 24M'
  store_crash quiet
  for _ in 1 2 3 4 5 6; do
    store_crash noisy
    [ "$(store_size)" -le $((24 << 20)) ]
  done
  listed 'length == 7' '.[0] | .program == "quiet" and (.parts | index("memory"))' \
    '.[1].parts == ["binaries", "triage"]' '.[-1].parts | index("memory")'
  bundle=$(inquest list --json | jq -r '.[1].path')
  run -0 inquest verify "$bundle"
  says 'expire .*max-use' 'memory: removed'
  run -0 inquest stack "$bundle"
  says follow_null
}

@test "what does not fit degrades to stacks, then triage, then a label, and says why" {
  for step in '8M stacks binaries,memory,triage' '80K stacks memory,triage' '26K none triage' '1K none '; do
    read -r limit core parts <<<"$step"
    rm -rf home/store
    configure '[store]' "max-use = $limit"
    store_crash service 32
    label | holds ".core == \"$core\" and .degraded == \"store-full\"" ".parts | keys | join(\",\") == \"$parts\""
    inquest verify "$bundle"
    run -0 inquest show "$bundle"
    says '^Gaps .*(max-use|store-full)'
  done
}

@test "a bundle that is pinned, or open in a debugger, stays" {
  store_crash service
  inquest pin "$bundle"
  pinned=$bundle
  store_crash service
  printf '#!/bin/sh\necho $$ >%s/debugger\nexec sleep 600\n' "$PWD" >slow-gdb && chmod +x slow-gdb
  background inquest debug --debugger ./slow-gdb "$bundle"
  eventually test -s debugger
  started+=("$(cat debugger)")
  configure '[store]' 'max-use = 1M' 'keep = 0s'
  inquest prune
  listed 'length == 2 and all(.parts | index("memory"))' 'map(.pinned) == [true, false]'
  run -1 inquest rm "$pinned"
  says pinned
  kill "$pid"
  wait "$pid" || true
  inquest unpin "$pinned"
  inquest prune
  listed 'length == 0'
}

@test "prune enforces keep-memory and keep, and --dry-run changes nothing" {
  store_crash service 1
  configure '[store]' 'keep-memory = 1ms'
  before=$(b2sum "$bundle")
  run -0 inquest prune --dry-run
  says 'would delete the memory part of .*keep-memory'
  [ "$(b2sum "$bundle")" = "$before" ]
  inquest prune --json | holds 'map(.removed) == ["memory"]'
  run -1 inquest debug "$bundle"
  says 'memory part expired'
  configure '[store]' 'keep = 1ms'
  inquest prune
  listed 'length == 0'
}

@test "concurrent captures keep within max-use together" {
  configure '[store]' 'max-use = 30M'
  inquest keygen
  for n in $(seq 8); do
    background inquest run -- subject-static "name=service$n" noise=6 null 2>/dev/null
  done
  wait "${started[@]}" || true
  listed 'length == 8' 'any(.core == "complete")'
  [ "$(store_size)" -le $((30 << 20)) ]
  for bundle in home/store/*.inquest; do inquest verify "$bundle"; done
}

@test "what a capture in progress has written counts against max-use" {
  crash subject-static noise=32 null
  inquest open "$bundle" --core-only -o core
  configure '[store]' 'max-use = 44M'
  mkfifo pipe
  background sh -c 'exec >pipe; head -c -4096 core; until [ -e go ]; do sleep 0.05; done; tail -c 4096 core'
  background sh -c 'exec inquest import - <pipe'
  eventually listed 'any(.disk_bytes > 20 * 1048576)' >/dev/null
  run -139 inquest run -- subject-static noise=28 null
  touch go
  wait "$pid"
  listed 'map([.kind, .core]) | sort == [["crash", "stacks"], ["import", "complete"]]'
}

@test "a capture is listed while in progress; a killed one leaves nothing; state can be deleted" {
  store_crash service 1
  inquest open "$bundle" --core-only -o core
  mkfifo pipe
  background sh -c 'exec >pipe; head -c 500000 core; exec sleep 600'
  background sh -c 'exec inquest import - <pipe'
  eventually listed 'any(.in_progress)' >/dev/null
  run -0 inquest list
  says 'in progress'
  kill -9 "$pid"
  wait "$pid" || true
  listed 'length == 1'
  [ "$(find home/store -type f -size +2k | wc -l)" = 1 ]
  rm -r home/store/state
  listed 'length == 1'
  inquest list --group --json | holds '.[0].count == 1'
  inquest pin "$bundle"
}

@test "a damaged file in the store is listed as such, and can be deleted" {
  store_crash service 1
  truncate -s 5000 "$bundle"
  listed '.[0].damaged'
  inquest rm "$bundle"
  listed 'length == 0'
}

@test "a command that is suspended with the store's lock does not keep a crash from being stored" {
  configure '[store]' 'max-use = 10M'
  store_crash service
  background flock --no-fork home/store/state sleep 1d
  eventually sh -c '! flock -n home/store/state true'
  store_crash service
  listed 'map(.parts | index("memory") != null) == [false, true]' '.[1].core == "complete"'
  [ "$(store_size)" -le $((10 << 20)) ]
}

@test "nothing is deleted for a core that would not fit anyway" {
  configure '[store]' 'max-use = 14M'
  store_crash first 4
  store_crash second 4
  store_crash large 15
  listed 'map(.core) == ["complete", "complete", "stacks"]' 'all(.parts | index("memory"))'
}

@test "prune deletes nothing for a keep-free that it cannot reach" {
  store_crash service 1
  configure '[store]' 'keep-free = 100%'
  inquest prune
  listed 'length == 1' '.[0].parts | index("memory")'
}

@test "a streamed core does not list the store again each time that it grows" {
  needs strace
  needs_plain_build 'the leak checker cannot run under strace'
  start noise=64
  snap --core none "$pid"
  cp "$bundle" "$INQUEST_HOME/store/20990101T000000Z-old-00000100.inquest"
  strace -f -o calls -e trace=newfstatat,statx -P 20990101T000000Z-old-00000100.inquest \
    inquest snapshot --for 0 --max-pause 10m --staging 0 --require-core "$pid"
  # Once before the pause; and after it for the triage, the label, the expiry and the metrics.
  listings=$(grep -c old-00000100 calls)
  [ "$listings" -ge 1 ]
  [ "$listings" -le 6 ]
}
