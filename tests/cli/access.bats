#!/usr/bin/env bats
load ../helpers

new_secret() {
  secret=$(head -c 12 /dev/urandom | base32 | tr -d =)
  printf %s "$secret" >"$BATS_FILE_TMPDIR/secret"
  secret_file=$BATS_FILE_TMPDIR/secret
}

# The parts that a triage reader can open do not hold the text.
triage_lacks() {
  plaintext_of triage >"$BATS_FILE_TMPDIR/triage.tar"
  plaintext_of binaries >"$BATS_FILE_TMPDIR/binaries.tar"
  grep -qa evidence.json "$BATS_FILE_TMPDIR/triage.tar"
  lacks "$1" "$BATS_FILE_TMPDIR"/{triage,binaries}.tar
}

snap_through_a_pipe() {
  bundle=$PWD/piped
  inquest snapshot --for 0 --max-pause 10m -o - "$1" | cat >"$bundle"
}

import_its_core() {
  bundle=$(inquest import - < <(cat "$BATS_FILE_TMPDIR/core"))
}

hand_its_core_to_the_handler() {
  bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 < <(cat "$BATS_FILE_TMPDIR/core"))
}

@test "a secret in the heap, the environment or the log is never written in the clear, nor to triage" {
  new_secret
  mkdir tmp bin
  # This build copies each write to a file into ./writes, so that a temporary file is seen too.
  ln -s "$BIN/inquest-faulty" bin/inquest
  log=$BATS_FILE_TMPDIR/log
  echo "logged $secret" >"$log"
  export TMPDIR=$PWD/tmp API_TOKEN=$secret UNREMARKABLE=$secret
  start "secret=$secret_file" 2>>"$log"
  for capture in "snap $pid" "snap --staging 0 $pid" "snap --fork $pid" "crash subject secret=$secret_file null" \
    "snap_through_a_pipe $pid" import_its_core hand_its_core_to_the_handler; do
    rm -f writes
    PATH=$PWD/bin:$PATH FAULT_WRITES=$PWD/writes $capture 2>>"$log"
    grep -qa age-encryption.org writes
    lacks "$secret" .
    run -1 env LC_ALL=C grep -acP 'write:\x28\xb5\x2f\xfd' writes # a zstd frame
    triage_lacks "$secret"
    in_gdb 'p secret'
    says "$secret"
    [[ $capture != *its_core* ]] || continue
    shows '.process.env | has("API_TOKEN") and .API_TOKEN == null and (.PATH | length) > 0'
    plaintext_of memory | tar -xO logs/stderr | grep -q "logged $secret"
    inquest open "$bundle" --core-only -o - >"$BATS_FILE_TMPDIR/core"
  done
}

@test "passwords and tokens in arguments and URLs are masked in triage" {
  new_secret
  start_arguments=(--password "$secret" "--api-key=$secret" "postgres://app:$secret@db/shop"
    "https://host/?access_token=$secret&page=2" -H "Authorization: Bearer $secret" "DB_PASS=$secret" --port 80)
  crash subject null -- "${start_arguments[@]}"
  triage_lacks "$secret"
  shows '.process.argv | index("postgres://app:***@db/shop") and .[-2:] == ["--port", "80"]'
  plaintext_of memory | tar -xO proc/cmdline | grep -qaF "$secret"
}

# Usage: spellings TEXT
# Prints each way in which some bytes of the text, repeated, could appear: as text, as hex in either
# byte order, and as a decimal number.
spellings() {
  python3 - "$1" <<'PYTHON'
import sys
text = sys.argv[1].encode()
for at in range(len(text)):
    piece = (text + text)[at:at + 8]
    print(piece[:5].decode(), piece[:5].hex(), piece[4::-1].hex(), sep="\n")
    print(*(int.from_bytes(piece[:size], "little") for size in (5, 6, 7, 8)), sep="\n")
PYTHON
}

@test "a stack smashed with a secret, or a pointer made of one, leaves none of it in triage" {
  new_secret
  spellings "$secret" >patterns
  for step in smash overrun wild; do
    crash subject "$step=$secret_file"
    triage_lacks "$secret"
    run -1 grep -aoFf patterns "$BATS_FILE_TMPDIR/triage.tar"
    # The same search finds the secret where it belongs.
    plaintext_of memory | grep -qaFf patterns
  done
}

@test "with fail-closed, a crash that is not verified opens only for escrow if a rule may be its own" {
  make_keys platform team escrow
  crash subject null
  inquest open "$bundle" --core-only -o core
  for match in 'unit = pay' 'uid = 7'; do
    configure '[readers]' "full = $PWD/platform.pub" "escrow = $PWD/escrow.pub" 'fail-closed = yes' \
      '[rule pay]' "$match" "full = $PWD/team.pub"
    bundle=$(inquest crash P=4194303 u=7 g=7 s=11 d=1 <core)
    for key in platform team; do run -3 inquest show -i "$key.key" "$bundle"; done
    inquest show -i escrow.key --json "$bundle" | holds 'any(.gaps[]; .what == "rule")'
  done
  inquest show -i platform.key "$(inquest import core)"
}

@test "a triage key reads all but memory, and is told who can" {
  make_keys team oncall stranger
  start
  snap -r team.pub --triage-reader oncall.pub "$pid"
  [ ! -e home/identity ]
  run -0 inquest stack -i oncall.key "$bundle"
  says 'wait_for_ever .*threads.c:'
  inquest show -i oncall.key "$bundle"
  inquest diff -i oncall.key "$bundle" "$bundle"
  inquest report -i oncall.key -o page "$bundle"
  run -0 inquest open -i oncall.key "$bundle" opened
  says "memory part.*$(cat team.pub)"
  [ -e opened/evidence.json ]
  [ ! -e opened/core ]
  run -3 inquest debug -i oncall.key "$bundle" -- -batch
  says "$(cat team.pub)"
  run -3 inquest share -i oncall.key -r stranger.pub --parts memory -o copy "$bundle"
  run -0 inquest share -i oncall.key -r stranger.pub -o copy "$bundle"
  says 'memory part is left out'
  for command in show stack debug; do
    run -3 inquest "$command" -i stranger.key "$bundle"
    [ "${#lines[@]}" = 1 ]
  done
  run -3 inquest open -i stranger.key "$bundle" nowhere
  [ ! -e nowhere ]
}

@test "rules choose readers and settings, doctor says why, and nothing removes escrow" {
  make_keys owner team escrow other
  configure '[readers]' "full = $PWD/owner.pub" "escrow = $PWD/escrow.pub" \
    '[rule elsewhere]' 'exe = /nowhere/*' "full = $PWD/other.pub" \
    '[rule ours]' 'exe = */subject' "uid = $(id -u)" "full = $PWD/team.pub" 'core = stacks'
  start
  run -0 inquest doctor "$pid"
  says '^Rule +ours' 'elsewhere.*exe does not match' 'exe matches \*/subject' "$(cat team.pub)" "$(cat escrow.pub)"
  snap "$pid"
  label | holds '.core == "stacks"'
  run -3 inquest show -i owner.key "$bundle"
  inquest show -i team.key "$bundle"
  INQUEST_HOME=elsewhere run -2 inquest share -i team.key -r other.pub -o copy "$bundle"
  says 'names the escrow key .*signer is not checked'
  INQUEST_HOME=elsewhere inquest share --trust home/signing.pub -i team.key -r other.pub -o copy "$bundle"
  inquest open -i escrow.key copy --core-only -o core
  snap -r other.pub "$pid"
  inquest show -i escrow.key "$bundle"
}

@test "a privileged process never gets a rule's readers" {
  needs_root
  make_keys owner team
  configure '[readers]' "full = $PWD/owner.pub" '[rule ours]' 'exe = */subject' "full = $PWD/team.pub"
  start "user=$NOBODY" dumpable=0
  inquest doctor --json "$pid" | holds '.rule_withheld | test("privileged")'
  snap "$pid"
  run -3 inquest show -i team.key "$bundle"
  inquest show -i owner.key "$bundle"
}

@test "ssh-ed25519 keys work from an authorized_keys file, also with stock age" {
  ssh-keygen -qt ed25519 -N '' -C 'ann at work' -f ssh
  printf '\xef\xbb\xbf# on call\r\n\r\nno-pty,command="echo hi" %s\r\n' "$(cat ssh.pub)" >authorized_keys
  start
  snap -r authorized_keys "$pid"
  inquest show -i ssh "$bundle"
  inquest show -i - "$bundle" <ssh
  inquest show -i <(cat ssh) "$bundle"
  plaintext_of triage ssh | tar -t | grep -qx evidence.json
}

@test "other key types, and a private key where a public one belongs, are refused by name" {
  ssh-keygen -qt ecdsa -N '' -f ecdsa
  ssh-keygen -qt rsa -b 1024 -N '' -f rsa
  make_keys own
  start
  snap -r own.pub "$pid"
  for type in ecdsa rsa; do
    run -2 inquest snapshot -r "$type.pub" "$pid"
    says "(ssh-$type|$type-sha2)"
    run -2 inquest show -i "$type" "$bundle"
    says "(ssh-$type|$type-sha2)"
  done
  run -2 inquest snapshot -r own.key "$pid"
  says private
  never_says "$(grep -o 'KEY-1.*' own.key)"
  run -2 inquest snapshot -r "$(sed 's/.$/b/' own.pub)" "$pid"
}

# Usage: typing PASSPHRASE COMMAND...
# Runs the command on a terminal of its own, and types the passphrase at each prompt.
typing() {
  python3 - "$@" <<'PYTHON'
import os, pty, select, sys, termios, time
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
line, since = b"", time.monotonic()
try:
    while True:
        if select.select([terminal], [], [], 0.02)[0]:
            text = os.read(terminal, 4096)
            sys.stdout.buffer.write(text)
            line, since = (line + text).split(b"\n")[-1], time.monotonic()
        # age prompts before it turns echo off. A program that never does is answered in the end.
        echoes = termios.tcgetattr(terminal)[3] & termios.ECHO
        if line.endswith((b": ", b":")) and (not echoes or time.monotonic() > since + 30):
            os.write(terminal, sys.argv[1].encode() + b"\n")
            line = b""
except (OSError, termios.error):
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
PYTHON
}

@test "keygen --passphrase protects an identity in age's own form" {
  run -0 typing 'open sesame' inquest keygen --passphrase
  never_says sesame
  lacks AGE-SECRET-KEY home
  start
  snap "$pid"
  run -0 typing 'open sesame' inquest show
  says SNAPSHOT
  run -3 typing wrong inquest show
  echo 'open sesame' | setsid -w inquest show
  run -0 typing 'open sesame' age -d home/identity
  says AGE-SECRET-KEY-1
  run -1 inquest keygen
  says 'exists already'
}

@test "an SSH key with a passphrase works through age" {
  ssh-keygen -qt ed25519 -a 1 -N 'open sesame' -f ssh
  start
  snap -r ssh.pub "$pid"
  run -0 typing 'open sesame' inquest stack -i ssh "$bundle"
  says 'wait_for_ever .*threads.c:'
  run -3 env PATH="$BIN" inquest show -i ssh "$bundle"
  says 'needs the age program'
}

@test "a process cannot get a file that it may not read into a bundle" {
  needs_root
  new_secret
  with_user
  cp "$BIN/subject" user/service
  objcopy --only-keep-debug user/service private.debug
  printf '\n0 7fffffff %s\n' "$secret" | tee -a private.debug >private.txt
  chmod 600 private.*
  (cd user && cp ../private.debug service.debug && objcopy --strip-debug --add-gnu-debuglink=service.debug service)
  for plant in "ln -sf $PWD/private.debug" "ln -f $PWD/private.debug" mkfifo; do
    PROGRAM=user/service start "user=$NOBODY" dumpable=1 "stderr-handle=$PWD/private.txt"
    rm -f user/service.debug
    $plant user/service.debug
    $plant "/tmp/perf-$pid.map"
    snap "$pid" || code=$?
    rm "/tmp/perf-$pid.map"
    [ -z "${code:-}" ]
    shows '[.gaps[].what] | index("debug file") and index("perf map") and index("stderr")'
    triage_lacks "$secret"
    plaintext_of memory >"$BATS_FILE_TMPDIR/memory.tar"
    lacks "$secret" "$BATS_FILE_TMPDIR/memory.tar"
  done
}

@test "a process cannot get a mapped binary that it may not read into a bundle" {
  needs_root
  new_secret
  cat "$BIN/subject" "$secret_file" >private
  chmod 700 private
  PROGRAM=./private start "user=$NOBODY" dumpable=1
  snap "$pid"
  has_gap binary 'private: .*Permission denied'
  triage_lacks "$secret"
  chmod 755 private
  snap "$pid"
  plaintext_of binaries | grep -qaF "$secret"
}

@test "gdb scripts and a libthread_db in a bundle are not run" {
  printf '\4hostile\nopen("%s/ran", "w")\n\0' "$PWD" >script
  objcopy --add-section .debug_gdb_scripts=script "$BIN/subject" service
  echo "int creat(const char *, unsigned); __attribute__((constructor)) void run(void) { creat(\"$PWD/ran\", 0600); }" >db.c
  mkdir lib && cp "$(ldd service | awk '/libc.so/ { print $3 }')" lib/
  cc -w -shared -fPIC -o lib/libthread_db.so.1 db.c "$TESTS/subjects/others/plugin.c"
  crash env LD_LIBRARY_PATH="$PWD/lib" ./service threads=1 "plugin=$PWD/lib/libthread_db.so.1" null
  rm ran
  # gdb's default safe path also stops these two, so the settings are checked as well.
  in_gdb 'thread apply all bt' 'show libthread-db-search-path' 'show auto-load python-scripts'
  says follow_null 'Python scripts is off' 'search path .* is "\$sdir"'
  inquest debug --debugger lldb "$bundle" -- -b -o bt
  [ ! -e ran ]

  # A debugger that trusts the bundle does run the script and the library.
  inquest open "$bundle" opened
  trusting=(gdb -nx -batch -iex 'set auto-load safe-path /' -iex "set sysroot $PWD/opened/sysroot")
  "${trusting[@]}" "opened/sysroot$PWD/service"
  rm ran
  needs_version glibc 2.34 "$(getconf GNU_LIBC_VERSION)" # before that, gdb looks beside libpthread
  "${trusting[@]}" -iex 'set libthread-db-search-path $pdir' "$BIN/subject" opened/core
  rm ran
}

@test "debug leaves no plaintext, even when it is killed" {
  crash subject null
  in_gdb 'show sysroot'
  folder=$(grep -o '/.*inquest-debug-[^/]*' <<<"$output")
  [ "$(stat -fc %T "$(dirname "$folder")")" = tmpfs ]
  [ ! -e "$folder" ]
  mkdir scratch
  printf '#!/bin/sh\necho $$ >%s/debugger\nexec sleep 600\n' "$PWD" >slow-gdb && chmod +x slow-gdb
  background inquest debug --scratch scratch --debugger ./slow-gdb "$bundle"
  eventually test -s debugger
  started+=("$(cat debugger)")
  [ "$(stat -c %a scratch/*)" = 700 ]
  ls scratch/*/core
  kill -9 "$pid"
  eventually rmdir scratch 2>/dev/null
}

@test "root refuses a config, a key file or a store that others can write" {
  needs_root
  make_keys team
  start
  configure '[readers]' "full = $PWD/team.pub"
  snap "$pid"
  [ "$(stat -c %a home/store "$bundle" | paste -s)" = $'700\t600' ]
  for file in home/inquest.conf team.pub home/store home; do
    for who in o g; do
      chmod "$who+w" "$file"
      run -2 inquest snapshot --for 0 "$pid"
      says "others can write .*$file"
      chmod "$who-w" "$file"
    done
    chown "$NOBODY" "$file"
    run -2 inquest snapshot --for 0 "$pid"
    says "$file belongs to uid $NOBODY"
    chown 0 "$file"
  done
  ln -s home/store link
  run -2 inquest snapshot --for 0 --store link "$pid"
  says 'symbolic link'
}

@test "plaintext goes to no pipe or folder that another user controls" {
  needs_root
  with_user
  crash subject null
  "${as_user[@]}" mkfifo user/pipe
  "${as_user[@]}" mkdir user/folder
  background cat user/pipe >/dev/null # so that a wrong write would not hang
  run -1 inquest open "$bundle" --core-only -o user/pipe
  says "another user's pipe"
  mkdir -m 777 open-to-all
  for folder in user/folder open-to-all; do
    run -1 inquest open "$bundle" "$folder"
    says 'others can change'
    rmdir "$folder"
  done
}

@test "a configured group may list and copy bundles, and no more" {
  needs_root
  with_user
  start
  snap "$pid"
  run -1 "${as_user[@]}" inquest list
  configure '[store]' "group = $NOBODY"
  snap "$pid"
  "${as_user[@]}" inquest list --json | holds 'length == 2 and all(has("damaged") | not)'
  "${as_user[@]}" cp "$bundle" user/
  run -1 "${as_user[@]}" inquest rm "$bundle"
  run -1 "${as_user[@]}" rm -f "$bundle"
  run -1 "${as_user[@]}" truncate -s 0 "$bundle"
  run -1 "${as_user[@]}" touch home/store/state/planted
  run -3 "${as_user[@]}" env INQUEST_HOME=user inquest show "$bundle"
}
