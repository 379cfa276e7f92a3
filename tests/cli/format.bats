#!/usr/bin/env bats
load ../helpers

forge() {
  python3 -B "$TESTS/cli/forge.py" "$@"
}

make_by_hand() {
  needs minisign
  [ -e hand.key ] || minisign -GW -s hand.key -p hand.pub >/dev/null
  [ -e home/identity ] || age-keygen -o "$(mkdir home && echo home/identity)" 2>/dev/null
  bundle=$1.inquest
  forge make "$1" "$bundle" "$(age-keygen -y home/identity)" hand.key
}

@test "stock tools open and check a bundle" {
  needs minisign
  crash subject noise=3 reserve=64 null
  tar -xOf "$bundle" memory.tar.zst.age | age -d -i home/identity | tar --zstd -x
  inquest open "$bundle" --core-only -o - | cmp - core
  tar -xf "$bundle" label.json label.json.minisig
  minisign -Vm label.json -p home/signing.pub
  for part in memory binaries triage; do
    hash=$(tar -xOf "$bundle" "$part.tar.zst.age" | LC_ALL=C sed '1,/^--- /d' |
      split -b 1M --filter='b2sum -l 256' | b2sum -l 256)
    holds ".parts.$part.blake2b == \"${hash%% *}\"" <label.json
  done
  plaintext_of memory | tar -t | tail -n 2 | paste -s | grep -qx $'core\tmemory.index'
}

@test "inquest reads a bundle that age, zstd and minisign wrote" {
  make_by_hand plain
  run -0 inquest verify --trust hand.pub "$bundle"
  says 'every signer is trusted'
  shows '.process.comm == "by-hand"'
  inquest open "$bundle" opened
  holds '.process.pid == 7' <opened/evidence.json
}

@test "a later format is refused by name" {
  make_by_hand future
  run -1 inquest show "$bundle"
  says 'format 2'
}

@test "a hostile part writes nothing outside its folder, and is refused in little memory" {
  mkdir inner
  echo precious >inner/victim
  for kind in dotdot inner-dotdot absolute symlink hard-link hard-link-up device fifo huge-entry \
    huge-frame huge-table bomb; do
    make_by_hand "$kind"
    run -0 inquest verify "$bundle"
    run -4 bash -c '[ -n "$SANITIZED" ] || ulimit -v 102400; exec inquest open "$0" inner/out' "$bundle"
    [ "$(ls inner)" = victim ]
    [ ! -e escaped ]
    [ "$(stat -c %h inner/victim)" = 1 ]
  done
}

@test "a changed or missing byte in any member exits 4" {
  crash subject noise=2 null
  inquest share "$bundle" -r "$(age-keygen -y home/identity)" -o shared
  forge edit shared copy
  inquest verify copy
  for member in $(tar -tf shared); do
    for edit in "flip:$member:"{0,25,150,1100000,-1} "cut:$member:"{60,-1} "drop:$member"; do
      forge edit shared copy "$edit"
      run -4 inquest verify copy || { echo "$edit"; false; }
    done
  done
}

@test "every reading command checks what it reads" {
  crash subject null
  for member in triage binaries; do
    forge edit "$bundle" copy "flip:$member.tar.zst.age:-40"
    for command in 'show copy' 'stack copy' 'report -o page copy' 'open copy out' 'debug copy -- -batch' \
      "share copy -o shared -r $(age-keygen -y home/identity)"; do
      # shellcheck disable=SC2086
      run -4 inquest $command
      # age's own tags would not do: any reader has the key to forge those.
      says 'does not match its hash'
    done
  done
  [ ! -e page ]
  [ ! -e out ]
  [ ! -e shared ]
}

@test "show, stack and list never read the core" {
  crash subject noise=2 null
  forge edit "$bundle" copy flip:memory.tar.zst.age:5000
  inquest show copy
  inquest stack copy
  run -4 inquest open copy --core-only -o core
  [ ! -e core ]
}

@test "a repeated member, a cut file or data after the end is damage; a stray member is named" {
  crash subject null
  forge edit "$bundle" twice twice:label.json
  head -c -2000 "$bundle" >short
  cat "$bundle" <(echo more) >long
  for file in twice short long; do run -4 inquest verify "$file"; done
  forge edit "$bundle" stray add:notes.txt
  run -0 inquest verify stray
  says 'Unsigned notes.txt'
  inquest share stray -r "$(age-keygen -y home/identity)" -o shared
  inquest verify --json shared | holds '.unsigned_members == []'
}

@test "a file that is no bundle gets one message, and leaves nothing behind" {
  : >empty
  tar -cf other.tar empty
  for file in empty other.tar /etc/passwd "$BIN/subject"; do
    for command in "verify $file" "show $file" "open $file out"; do
      # shellcheck disable=SC2086
      run -4 inquest $command
      [ "$output" = "inquest: $file: it is not an inquest bundle" ]
    done
  done
  run -1 inquest show ./missing
  run -1 inquest show /tmp
  [ ! -e out ]
  [ ! -e home ]
}

@test "a bundle shared twice verifies against all three signers, and any tampering exits 4" {
  needs minisign
  make_keys second third
  crash subject null
  other=$bundle
  crash subject null
  INQUEST_HOME=one inquest share "$bundle" -i home/identity -r second.pub --reason 'for the vendor' -o once
  INQUEST_HOME=two inquest share once -i second.key -r third.pub --parts triage,binaries -o twice
  INQUEST_HOME=one inquest share "$bundle" -i home/identity -r second.pub --reason 'another story' -o sibling
  cat {home,one,two}/signing.pub >all
  export INQUEST_HOME=$PWD/analyst
  run -0 inquest verify --trust all twice
  says '^Custody +0\..* capture' '1\..* share by .*memory, binaries, triage.: for the vendor' \
    '2\..* share by .*\(binaries, triage\)' "to $(cat third.pub)" 'memory: removed' 'every signer'
  run -0 inquest stack -i third.key twice
  says 'follow_null .*faults.c'
  run -3 inquest show -i second.key twice
  run -1 inquest debug -i third.key twice
  says 'left out when it was shared'
  cmp <(tar -xOf "$bundle" binaries.tar.zst.age | tail -c 100000) <(tar -xOf twice binaries.tar.zst.age | tail -c 100000)

  for edits in "take:triage.tar.zst.age:$other take:triage.blocks:$other" 'drop:binaries.tar.zst.age drop:binaries.blocks' \
    take:triage.tar.zst.age:once 'take:memory.tar.zst.age:once take:memory.blocks:once' \
    'drop:custody/1.json drop:custody/1.json.minisig' 'drop:custody/2.json drop:custody/2.json.minisig' \
    'take:custody/1.json:sibling take:custody/1.json.minisig:sibling' flip:label.json:40 flip:custody/2.json:40; do
    # shellcheck disable=SC2086
    forge edit twice copy $edits
    run -4 inquest verify copy
  done
  minisign -GW -s hand.key -p hand.pub
  forge edit twice record sign:custody/2.json:hand.key
  forge edit "$bundle" label sign:label.json:hand.key
  for file in record label; do
    run -0 inquest verify "$file"
    says 'intact; signer not checked'
    run -4 inquest verify --trust all "$file"
    run -4 inquest show --trust all -i third.key "$file"
  done
  cat home/signing.pub two/signing.pub >some
  run -4 inquest verify --trust some twice
  mkdir analyst && cp some analyst/trusted
  run -4 inquest verify twice
}

@test "each bundle that was kept as a fixture still opens whole" {
  for bundle in "$TESTS"/fixtures/*.inquest; do
    cp "$TESTS"/fixtures/{identity,signing.pub} .
    chmod 600 identity signing.pub
    inquest verify --trust signing.pub "$bundle"
    inquest show --json -i identity "$bundle" | holds '.threads[0].frames | length > 0' '.findings'
    rm -rf opened
    inquest open -i identity "$bundle" opened
    (cd opened && b2sum -l 256 --quiet -c "${bundle%.inquest}.b2sum")
  done
}
