#!/usr/bin/env bats
load ../helpers

damage() {
  python3 -B "$TESTS/cli/damage.py" "$@"
}

# Salvages `copy` into the folder `out`, each byte of which must be right or listed as lost.
salvage() {
  rm -rf out
  run -4 inquest open --salvage copy out
  damage check "$bundle" out
}

@test "wherever a bundle is damaged, each salvaged byte is right or listed as lost" {
  crash subject-static noise=3 reserve=64 null
  damage sweep "$bundle" "${SEED:-1}"
}

@test "a bundle without its end marker gives everything, to every reading command, and exits 4" {
  crash subject null
  head -c -512 "$bundle" >copy
  for command in 'show copy' 'stack copy' 'report -o page copy' 'timeline copy' "diff $bundle copy" \
    'open copy out' 'open copy --core-only -o core' 'verify copy' 'debug copy -- -batch -ex bt'; do
    # shellcheck disable=SC2086
    run -4 inquest $command
    says '; --salvage reads what is intact$'
    # shellcheck disable=SC2086
    run -4 inquest ${command/ / --salvage }
    says 'fault: its end marker is cut short'
    never_says 'lost' 'unsigned' 'reads what is intact'
  done
  says follow_null
  damage check "$bundle" out
  cmp core out/core
  grep -q 'salvaged from a damaged copy' page
  run -4 inquest show --salvage copy
  says follow_null 'inquest debug copy --salvage'
  run -4 inquest share copy -r "$(age-keygen -y home/identity)" -o shared
  says "'inquest open --salvage' reads"
}

@test "--salvage changes nothing for an intact bundle, or for a file that is none" {
  crash subject null
  [ "$(inquest show --salvage "$bundle" 2>&1)" = "$(inquest show "$bundle" 2>&1)" ]
  inquest open --salvage "$bundle" out
  [ ! -e out/DAMAGE.json ]
  run -4 inquest open --salvage /etc/passwd none
  [ "$output" = 'inquest: /etc/passwd: it is not an inquest bundle' ]
}

@test "two bad bytes in a core cost a frame or two, whose addresses are listed" {
  crash subject noise=8 null
  damage overwrite "$bundle" copy memory.tar.zst.age:5000000
  salvage
  says 'lost: core, bytes [0-9]+-[0-9]+' 'addresses 0x' 'authenticated only by the cipher'
  holds '[.damage[] | select(.kind == "lost")] | length == 1 and .[0].size_bytes <= 2097152 + 65536' \
    'all(.damage[] | select(.kind == "unsigned"); .file == "core" and .size_bytes <= 2097152 + 65536)' <out/DAMAGE.json
  { inquest open --salvage copy --core-only -o - || [ $? = 4 ]; } | cmp - out/core
  run -4 inquest show --salvage copy
  says 'lost: core' follow_null 'core complete .damaged in this copy'
  run -4 inquest debug --salvage copy -- -batch -ex bt
  says 'lost: core' '#[0-9].* follow_null'
}

@test "damage in a core's first frame spares the headers and notes before it" {
  crash subject-static noise=3 null
  damage overwrite "$bundle" copy memory.tar.zst.age:400000
  salvage
  says 'addresses 0x'
  run -4 inquest debug --salvage copy -- -batch -ex bt
  says '#[0-9].* follow_null'
}

@test "a core whose tar header is lost is placed by the index, unless it has holes" {
  crash subject noise=3 reserve=8 null
  damage overwrite "$bundle" copy memory.tar.zst.age:400
  salvage
  says 'lost: core: its tar header is damaged'
  inquest open "$bundle" --core-only -o core
  python3 -c 'assert open("out/core.unplaced", "rb").read()[1 << 20:][:4096] in open("core", "rb").read()'
  bundle=$(inquest import <(cat core))
  damage overwrite "$bundle" copy memory.tar.zst.age:400
  salvage
  cmp <(tail -c 1000000 core) <(tail -c 1000000 out/core)
}

@test "a bundle that is cut in its core gives the start of the core, and says that nothing signs it" {
  crash subject noise=8 null
  head -c 5000000 "$bundle" >copy
  salvage
  says 'unsigned: the memory part: all of it, since the label is lost' 'anyone who knows your public key'
  holds '.damage[] | select(.file == "core") | .offset > 3500000' '.trusted == false' <out/DAMAGE.json
  run -4 inquest show --salvage copy
  says 'neither its label nor its evidence'
}

@test "nothing is taken from a label whose signature fails, and an untrusted signer is still refused" {
  needs minisign
  crash subject null
  damage overwrite "$bundle" copy label.json.minisig:70
  run -4 --separate-stderr inquest show --salvage --json --trust home/signing.pub copy
  holds '.bundle | .trusted == false and (has("signer") or has("id") | not)' '.threads | length > 0' \
    '[.bundle.damage[] | select(.kind == "unsigned").part] == ["memory", "binaries", "triage"]' <<<"$output"
  head -c -512 "$bundle" >copy
  minisign -GW -s other.key -p other.pub
  for flag in --salvage --json; do
    INQUEST_HOME=analyst run -4 inquest show "$flag" -i home/identity --trust other.pub copy
    never_says follow_null
  done
  INQUEST_HOME=analyst run -4 inquest show -i home/identity --trust other.pub "$bundle"
  never_says salvage
}

@test "a block that decrypts but fails its signed hash is lost" {
  needs minisign
  crash subject noise=8 null
  minisign -GW -s hand.key -p hand.pub
  damage misdescribe "$bundle" unsigned 3
  python3 -B "$TESTS/cli/forge.py" edit unsigned copy sign:label.json:hand.key
  salvage
  says 'someone who has its key has altered it' 'lost: core, bytes'
  never_says 'unsigned'
}

@test "a damaged block list, custody record, MAC or stanza of another reader costs nothing" {
  make_keys other
  crash subject null
  inquest share "$bundle" -r other.pub -r "$(age-keygen -y home/identity)" -o shared
  for place in memory.blocks:5 custody/1.json:50 custody/1.json.minisig:70 memory.tar.zst.age:{3,40,240}; do
    damage overwrite shared copy "$place"
    salvage
    holds 'all(.damage[]; .kind == "fault")' <out/DAMAGE.json
  done
}

@test "without its seek table and index, a part is followed from its start" {
  crash subject noise=4 null
  damage overwrite "$bundle" copy memory.tar.zst.age:-20 memory.blocks:5
  salvage
  says 'since its block list is lost' 'lost: the memory part: its index, and any files after core'
  holds '.damage[] | select(.file == "core") | .offset > 3000000' <out/DAMAGE.json
}

@test "show does without damaged binaries, and falls back on the label without its evidence" {
  crash subject null
  damage overwrite "$bundle" copy binaries.tar.zst.age:1000
  run -4 inquest show --salvage copy
  says 'lost: sysroot/.*/subject' follow_null 'some of it is lost'
  damage overwrite "$bundle" copy triage.tar.zst.age:1000
  run -4 inquest show --salvage copy
  says SIGSEGV 'evidence.json: it is lost'
  run -4 inquest stack --salvage copy
  run -4 inquest debug --salvage copy -- -batch -ex 'info registers rip'
  says '^rip'
}

@test "a damaged bundle in the store is salvaged by its id, and the wrong key still exits 3" {
  make_keys other
  start
  snap "$pid"
  id=$(label | jq -r '.id[:8]')
  dd if=/dev/zero of="$bundle" bs=512 count=1 conv=notrunc status=none
  run -4 inquest show "$bundle"
  says 'salvage reads'
  run -4 inquest show --salvage "$id"
  says subject
  run -3 inquest show --salvage -i other.key "$id"
}

@test "--salvage writes nothing outside its folder from a hostile part that is also damaged" {
  needs minisign
  minisign -GW -s hand.key -p hand.pub
  mkdir home inner
  age-keygen -o home/identity
  echo precious >inner/victim
  for kind in dotdot absolute symlink hard-link hard-link-up device huge-frame huge-table bomb; do
    python3 -B "$TESTS/cli/forge.py" make "$kind" hostile "$(age-keygen -y home/identity)" hand.key
    damage overwrite hostile copy label.json:5
    rm -rf inner/out
    run -4 inquest open --salvage copy inner/out
    [ ! -e escaped ]
    [ -z "$(find inner -path inner/out -prune -o ! -name inner ! -name victim -print)" ]
    [ "$(stat -c %h inner/victim)" = 1 ]
  done
}

@test "a part is found behind zeros that cover its tar headers and the block list before them" {
  crash subject-static null
  start=$(grep -abo 'binaries\.blocks' "$bundle" | head -n 1 | cut -d: -f1)
  end=$(grep -abo age-encryption.org "$bundle" | tail -n 1 | cut -d: -f1)
  dd if=/dev/zero of="$bundle" bs=1 seek="$start" count=$((end - start)) conv=notrunc status=none
  run -4 inquest show --salvage "$bundle"
  says null-dereference
}
