#!/usr/bin/env bats
load ../helpers
load fleet

rekey() {
  inquest rekey -i old.key --remove old.pub -r new.pub "$@"
}

plain_crash() {
  make_keys old new escrow oncall
  configure '[readers]' "full = $PWD/old.pub" "triage = $PWD/oncall.pub" "escrow = $PWD/escrow.pub"
  run -139 inquest run -- subject "$@" null
  bundle=${output##* }
}

@test "after a rekey, neither the old key nor an old file key opens anything in the store or on a remote" {
  with_folder_remote
  rekey_shuts_the_old_key_out
}

@test "a rekeyed bundle has its content, its host's signature, its other readers, its pin and a record" {
  needs age zstd
  plain_crash noise=3
  inquest open -i old.key "$bundle" before
  label >captured
  inquest pin "$bundle"
  rekey --reason 'a laptop was lost'
  inquest open -i new.key "$bundle" after
  diff -r before after
  plaintext_of memory new.key | tar -xO core | cmp - before/core
  tar -xOf "$bundle" capture.json | cmp - captured
  inquest show -i oncall.key "$bundle"
  run -3 inquest debug -i oncall.key "$bundle"
  inquest verify --json -i escrow.key "$bundle" | holds '.intact and all(.parts[]; .content_checked)' \
    '.custody[-1] | .type == "rekey" and .reason == "a laptop was lost"'
  run -0 inquest verify "$bundle"
  says "only a reader's key can check its content"
  inquest list --json | holds '.[0].pinned'
  cp "$bundle" once
  run -0 rekey
  says 'opens none of them'
  cmp "$bundle" once
}

@test "a rekeyed bundle can be rekeyed again, shared, cut down and salvaged" {
  plain_crash noise=3
  inquest open -i old.key "$bundle" --core-only -o core
  rekey
  make_keys newer vendor
  inquest rekey -i new.key --remove new.pub -r newer.pub
  run -3 inquest show -i new.key
  inquest share -i newer.key "$bundle" -r vendor.pub -o shared
  inquest open -i vendor.key ./shared --core-only -o - | cmp - core
  printf spoiled | dd of=shared bs=1 seek=2500000 conv=notrunc status=none
  run -4 inquest open --salvage -i vendor.key ./shared salvaged
  says 'unsigned.*rekeyed'
  [ -s salvaged/evidence.json ]
  inquest rm --memory "$bundle"
  run -0 inquest stack -i newer.key
  says 'add_to_total .*faults.c'
}

@test "a format 1 fixture is rekeyed and keeps all its content" {
  mkdir -p home/store
  cp "$TESTS"/fixtures/*.inquest home/store
  cp "$TESTS/fixtures/identity" old.key
  age-keygen -y old.key >old.pub
  make_keys new
  rekey
  for file in "$TESTS"/fixtures/*.inquest; do
    rm -rf before after
    inquest open -i old.key "$file" before || continue
    inquest open -i new.key "home/store/${file##*/}" after
    diff -r before after
    run -3 inquest open -i old.key "home/store/${file##*/}" again
  done
  [ -d after ]
}

# Usage: forge_record JQ-FILTER [JQ-OPTION]...
# Changes the last custody record of the bundle in ./unpacked, signs it with a stranger's key, and packs ./forged.
forge_record() {
  local file
  minisign -fGW -s stranger.key -p stranger.pub >/dev/null
  jq "${@:2}" "$1" unpacked/custody/1.json >record
  mv record unpacked/custody/1.json
  for file in unpacked/custody/1.json unpacked/label.json; do
    jq -e .kind "$file" >/dev/null && continue
    jq --arg key "$(tail -n 1 stranger.pub)" '.signer = $key' "$file" >record
    mv record "$file"
    minisign -Sm "$file" -s stranger.key
  done
  tar -cf forged -C unpacked .
}

@test "whoever rekeys cannot change the content: it no longer matches the host's signature" {
  needs age zstd minisign
  plain_crash
  rekey
  mkdir unpacked
  tar -xf "$bundle" -C unpacked
  age -d -i new.key unpacked/memory.tar.zst.age >plain
  printf x | dd of=plain bs=1 seek=100 conv=notrunc status=none
  age -R new.pub -o part plain
  mv part unpacked/memory.tar.zst.age
  LC_ALL=C sed '1,/^--- /d' unpacked/memory.tar.zst.age | b2sum -l 256 >unpacked/memory.blocks
  # shellcheck disable=SC2016 # jq expands them
  forge_record '.parts.memory += {blake2b: $blocks[:64], header_blake2b: $header[:64]}' \
    --arg blocks "$(b2sum -l 256 unpacked/memory.blocks)" \
    --arg header "$(LC_ALL=C sed -n '1,/^--- /p' unpacked/memory.tar.zst.age | b2sum -l 256)"
  run -0 inquest verify ./forged
  says 'signer not checked' "only a reader's key can check"
  run -4 inquest verify -i new.key ./forged
  says 'memory part: block 0 does not match its hash'
  run -4 inquest open -i new.key ./forged opened
}

@test "a reader that a stranger has listed on the remote does not get the new file keys" {
  needs minisign
  with_folder_remote
  plain_crash
  inquest rm --memory "$bundle"
  make_keys thief
  mkdir unpacked remote
  tar -xf "$bundle" -C unpacked
  forge_record ".parts.triage.readers += [\"$(cat thief.pub)\"]"
  cp forged "remote/${bundle##*/}"
  run -2 rekey --from "$remote"
  says "lists the reader $(cat thief.pub).*--trust" '1 not rekeyed'
  run -4 rekey --from "$remote" --trust home/signing.pub
  cmp forged remote/*
  cp forged "$bundle"
  run -4 rekey --trust home/signing.pub
}

@test "an escrow key is retired only for a successor, which every later copy keeps" {
  plain_crash
  run -2 inquest rekey -i old.key --remove escrow.pub
  says 'escrow key; name its successor'
  inquest rekey -i old.key --remove escrow.pub -r new.pub
  configure
  inquest share -i old.key "$bundle" -r oncall.pub -o shared
  inquest show -i new.key ./shared
  run -3 inquest show -i escrow.key ./shared
}

@test "what cannot be rekeyed is named and left whole, and the others are done" {
  plain_crash
  run -139 inquest run -r oncall.pub --triage-reader old.pub -- subject null
  run -2 inquest rekey -i old.key -r new.pub
  run -2 inquest rekey -i old.key --remove old.pub -r old.pub
  run -3 inquest rekey -i new.key --remove old.pub -r new.pub
  says '2 not rekeyed'
  run -1 flock --shared "$bundle" inquest rekey -i old.key --remove old.pub -r new.pub
  says 'open in another inquest command' 'rekeyed 1' '1 not rekeyed'
  inquest list --reader old.pub --json | holds "map(.path) == [\"$bundle\"]"
  inquest show -i old.key "$bundle"
}

@test "ship says when only the store has been rekeyed" {
  with_folder_remote
  crash_on host
  on host ship
  on host rekey -i old.key --remove old.pub -r new.pub
  run -1 on host ship
  says "rekeyed here.*'inquest rekey' with --from"
  on host rekey --from "$remote" -i old.key --remove old.pub -r new.pub
  printf spoiled | dd of="remote/${bundle##*/}" bs=1 seek=5000 conv=notrunc status=none
  run -1 on host ship
  says 'something else of that name'
  on host rm --from "$remote" "${bundle##*/}"
  on host ship
  [ -z "$(find remote -type f)" ]
}

has_open() {
  [ -n "$(find "/proc/$1/fd" -lname "$2")" ]
}

@test "a ship that has waited for a rekey uploads the new bundle" {
  with_folder_remote
  plain_crash
  cp -a home/store other
  rekey --store other
  exec {lock}<"$bundle"
  flock "$lock"
  background inquest ship --to "$remote" {lock}<&-
  eventually has_open "$pid" "$bundle"
  mv other/*.inquest "$bundle"
  exec {lock}<&-
  wait "$pid"
  cmp "$bundle" remote/*
}

@test "what a kill left on a remote is moved into place, or deleted" {
  with_folder_remote
  crash_on host
  crash_on host
  on host ship
  files=(remote/*.inquest)
  mv "${files[0]}" "${files[0]}.new"
  head -c 3000 "${files[1]}" >"${files[1]}.new"
  cp "${files[1]}" "${files[1]}.partial"
  on host rekey --from "$remote" -i old.key --remove old.pub -r new.pub
  [ -z "$(find remote -name '*.new' -o -name '*.partial')" ]
  each_debugs new.key 2
}

rewrites() {
  run -0 python3 -B "$TESTS/cli/rewrites.py" "$1" "$([ -n "${EXHAUSTIVE:-}" ] && echo 20 || echo "$2")"
  echo "# ${output//$'\n'/; }" >&3
}

@test "SIGKILL at random moments of a capture, a ship, a rekey or a deletion leaves every bundle readable" {
  needs rclone
  rewrites kill 2
}

@test "a failed call in a rekey or a deletion leaves every bundle readable, and the next run finishes" {
  needs rclone
  rewrites fail 2
}
