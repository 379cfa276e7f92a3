#!/usr/bin/env bats
load ../helpers
load fleet

objects_of() {
  find "$1/objects" -type f -printf '%f\n' | sort
}

@test "ten captures on two hosts cost a remote under one and a half bundles, and each debugs from there" {
  with_folder_remote
  ten_captures_cost_little
}

@test "two programs share their libraries, and other readers get objects of their own" {
  with_folder_remote
  crash_on host
  count=$(objects_of host/store | wc -l)
  cp "$BIN/subject" other
  PROGRAM=./other crash_on host
  [ "$(objects_of host/store | wc -l)" = $((count + 1)) ]
  run -139 on host run -r new.pub -- subject null
  [ "$(objects_of host/store | wc -l)" = $((2 * count + 1)) ]
  lacks add_to_total host/store/objects
}

@test "a binary that the store has is taken from its object, and not compressed again" {
  needs strace
  needs_plain_build 'the leak checker cannot run under strace'
  with_folder_remote
  start
  make_keys old escrow
  for round in first second; do
    on host list
    INQUEST_HOME=$PWD/host strace -y -o $round -e trace=pread64,linkat inquest snapshot --for 0 --max-pause 10m "$pid"
  done
  grep -q 'linkat.*store/objects>' first
  lacks store/objects/ first
  grep -q 'pread64(.*store/objects/' second
  lacks 'store/objects>' second
}

@test "stock tools open and check a deduplicated bundle, as the manual says" {
  needs age zstd minisign
  with_folder_remote
  crash_on host
  cp -r host/store/objects host/signing.pub .
  cp "$bundle" B.inquest
  cp old.key KEY
  sed -n '/^## Format 2/,/^## Damage/p' "$TESTS/../docs/format.md" | sed -n '/^```sh/,/^```/{/^```/!p}' >recipe
  run -0 bash -eo pipefail recipe
  says 'objects/.*: OK' 'Signature and comment signature verified'
  cmp "sysroot$BIN/subject" "$BIN/subject"
  [ -s core ]
}

@test "share makes a bundle whole, in format 1, and a bare copy says what it lacks" {
  with_folder_remote
  crash_on host
  cp "$bundle" bare
  run -1 inquest debug -i old.key ./bare
  says 'it is deduplicated.*inquest share'
  run -0 inquest show -i old.key ./bare
  says null-dereference
  run -4 inquest verify ./bare
  bundle=./bare label | holds '.format == 2'

  on host share -i old.key "$bundle" -r new.pub -o whole
  rm -r host/store
  bundle=./whole
  label | holds '.format == 1 and .kind == "crash"'
  inquest verify --trust host/signing.pub ./whole
  plaintext_of binaries new.key | tar -xO "sysroot$BIN/subject" | cmp - "$BIN/subject"
}

@test "an object that another host has spoiled is noticed by readers, and mended by the next ship" {
  with_folder_remote
  crash_on first
  on first ship
  largest=$(find remote/objects -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d' ' -f2)
  printf spoiled | dd of="$largest" bs=1 seek=5000 conv=notrunc status=none
  run -4 inquest verify --from "$remote" "${bundle##*/}"
  says 'does not match its hash'
  run -4 inquest debug --from "$remote" -i old.key -- -batch
  crash_on second
  run -0 on second ship
  says 'did not match its hash, and has been replaced'
  each_debugs old.key 2
}

@test "a damaged object in the store is written again by the next capture, and salvage keeps the core" {
  with_folder_remote
  crash_on host
  first=$bundle
  for object in host/store/objects/*; do printf spoiled | dd of="$object" bs=1 seek=500 conv=notrunc status=none; done
  run -4 inquest open --salvage -i old.key "$first" salvaged
  [ -s salvaged/core ]
  run -1 on host ship
  crash_on host
  inquest verify -i old.key "$bundle"
  inquest verify -i old.key "$first"
}

@test "an object goes with its last bundle, in a store and on a remote, and counts towards max-use" {
  with_folder_remote
  crash_on host
  first=${bundle##*/}
  crash_on host
  on host ship
  for from in '' "--from=$remote"; do
    on host rm ${from:+"$from"} "$first"
    on host verify ${from:+"$from"} -i old.key "${bundle##*/}"
    on host rm ${from:+"$from"} "${bundle##*/}"
  done
  [ -z "$(objects_of host/store)$(objects_of remote)" ]

  crash_on host
  printf '[store]\nmax-use = 1M\n' >>host/inquest.conf
  on host prune
  [ "$(bytes_in host/store)" -lt 1048576 ]
}

@test "no object is deleted while a bundle cannot be read, or a capture is about to name it" {
  with_folder_remote
  crash_on host
  objects_of host/store >before
  cp "$bundle" saved
  truncate -s 5000 "$bundle"
  on host prune
  objects_of host/store | cmp - before
  rm "$bundle"
  held=host/store/objects/$(head -n 1 before)
  flock --shared "$held" env INQUEST_HOME="$PWD/host" inquest prune
  [ "$(objects_of host/store)" = "${held##*/}" ]

  # A sweep that is slow keeps its lock, and the capture then keeps its binaries.
  inode=$(stat -c %i "$held")
  run -139 flock "$held" env INQUEST_HOME="$PWD/host" inquest run -- subject null
  says 'not deduplicated'
  [ "$(stat -c %i "$held")" = "$inode" ]
  inquest verify "$(on host list -1 --json | jq -r '.[0].path')"
}

@test "a remote's object that a killed sweep had set aside comes back if a bundle needs it" {
  with_folder_remote
  crash_on host
  on host ship
  for object in remote/objects/*; do mv "$object" "$object.unneeded"; done
  inquest prune --from "$remote"
  each_debugs old.key 1
}

@test "captures at the same moment share their objects, while a sweep runs beside them" {
  with_folder_remote
  crash_on host
  on host rm "$bundle"
  background sh -c 'until [ -e stop ]; do INQUEST_HOME=$PWD/host inquest prune --json; done' >/dev/null
  sweeper=$pid captures=()
  for _ in 1 2 3 4 5 6; do
    on host run -- subject null 3>&- &
    captures+=($!)
  done
  wait "${captures[@]}" || true
  touch stop
  wait "$sweeper"
  files=(host/store/*.inquest)
  [ ${#files[@]} = 6 ]
  for file in "${files[@]}"; do inquest verify -i old.key "$file"; done
}
