#!/usr/bin/env bats
# These tests ship to a folder. tests/system/s3.bats ships to an S3 server.
load ../helpers

# Crashes the subject into the store, and sets `bundle`.
store_crash() {
  run -139 inquest run -- subject "$@" null
  bundle=$(inquest list -1 --json | jq -r '.[0].path')
}

@test "each bundle is shipped once, to each remote, and its remote copy is the same" {
  needs rclone
  configure '[store]' "ship-to = $PWD/far away"
  store_crash
  store_crash name='a b;c'
  inquest ship --json | holds 'length == 2'
  diff -r --exclude state home/store 'far away'
  inquest list --json | holds 'all(.shipped)'
  inquest ship --json | holds 'length == 0'
  inquest ship --to ./other --json | holds 'length == 2'
  before=$(stat -c %i%Z other/*)
  rm -r home/store/state
  inquest ship --to ./other --json | holds 'length == 2'
  [ "$(stat -c %i%Z other/*)" = "$before" ]
}

@test "an upload that was cut off is completed; another file of that name is never replaced" {
  needs rclone
  mkdir remote
  store_crash
  taken=remote/${bundle##*/}
  echo 'not ours' >"$taken"
  store_crash
  head -c 70000 "$bundle" >"remote/${bundle##*/}"
  run -1 inquest ship --to remote
  says 'never replace' '1 of the store'
  [ "$(cat "$taken")" = 'not ours' ]
  cmp "$bundle" "remote/${bundle##*/}"
  inquest list --json | holds 'map(.shipped) == [false, true]'
}

@test "a copy that reads back changed does not count as shipped" {
  needs rclone
  store_crash
  mkdir bin remote
  # This rclone changes the upload as soon as it has its name.
  cat >bin/rclone <<SCRIPT
#!/bin/sh
$(command -v rclone) "\$@" || exit
for file in $PWD/remote/*.inquest; do
  [ ! -e "\$file" ] || printf changed | dd of="\$file" bs=1 seek=9000 conv=notrunc status=none
done
SCRIPT
  chmod +x bin/rclone
  PATH=$PWD/bin:$PATH run -1 inquest ship --to remote
  says 'reads back as something else'
  inquest list --json | holds 'map(.shipped) == [false]'
}

@test "bundles that the remote refuses do not hold the others back" {
  needs rclone
  mkdir remote
  store_crash
  echo taken >"remote/${bundle##*/}" # after one failure, the rest are not tried again
  for _ in 1 2; do store_crash noise=16; done
  store_crash
  run -1 bash -c 'ulimit -f 12000; inquest ship --to remote'
  inquest list --json | holds 'map(.shipped) == [false, false, false, true]'
}

@test "a remote copy from before the memory part expired counts as shipped" {
  needs rclone
  store_crash
  mkdir remote
  cp "$bundle" remote/
  configure '[store]' 'keep-memory = 0s'
  inquest prune
  inquest ship --to remote
  tar -tf remote/*.inquest memory.tar.zst.age
}

@test "a remote copy with other readers, or without the memory part, does not count as shipped" {
  needs rclone
  make_keys vendor
  store_crash
  cp "$bundle" original
  inquest share original -r vendor.pub -o shared
  configure '[store]' 'keep-memory = 0s'
  inquest prune
  configure
  cp "$bundle" expired
  mkdir remote
  for pair in 'shared original' 'original shared' 'original expired'; do
    cp "${pair% *}" "$bundle"
    cp "${pair#* }" "remote/${bundle##*/}"
    run -1 inquest ship --to remote
    says 'other readers or fewer parts'
    cmp "${pair#* }" remote/*
    inquest list --json | holds 'map(.shipped) == [false]'
  done
}

@test "a copy with other readers that replaces a shipped bundle does not inherit its mark" {
  needs rclone
  make_keys vendor
  store_crash
  inquest ship --to ./remote
  inquest share "$bundle" -r vendor.pub -o shared
  cp shared "$bundle"
  run -1 inquest ship --to remote
  inquest list --json | holds 'map(.shipped) == [false]'
  rm remote/*
  inquest ship --to remote
  cmp shared remote/*
  inquest ship --to remote --json | holds 'length == 0'
}

# Usage: with_s3 allow|deny
with_s3() {
  needs rclone
  mkdir -p served
  background python3 -B "$TESTS/cli/s3_server.py" served "$1" >port 2>requests
  eventually test -s port
  configure '[store]' 'ship-to = s3:evidence/prod'
  printf '%s\n' '[s3]' 'type = s3' 'provider = Other' 'access_key_id = tester' 'secret_access_key = secret' \
    "endpoint = http://127.0.0.1:$(cat port)" >home/rclone.conf
  unset AWS_CA_BUNDLE
}

@test "S3 credentials that may not create buckets can ship" {
  with_s3 deny
  mkdir served/evidence
  store_crash
  inquest ship
  cmp "$bundle" served/evidence/prod/*
  lacks '" 403 ' requests
}

@test "a bucket that is missing is created, if the credentials allow it" {
  with_s3 allow
  store_crash
  inquest ship
  cmp "$bundle" served/evidence/prod/*
}

@test "eviction takes a shipped bundle whole before the memory of one that is not" {
  needs rclone
  store_crash name=older heap=4
  mv "$bundle" .
  store_crash name=newer heap=4
  inquest ship --to ./remote
  mv ./*.inquest home/store
  configure '[store]' "max-use = $(($(stat -c %s "$bundle") / 1024 + 100))K"
  inquest prune
  inquest list --json | holds 'length == 1 and .[0].program == "older" and .[0].parts[0] == "memory"'
}

@test "a remote is listed, grouped by host, and read" {
  needs rclone
  needs_root
  for host in web-1 web-2; do
    run -139 unshare -u sh -c "hostname $host; inquest run -- subject null"
  done
  run -134 inquest run -- subject abort
  configure '[store]' 'max-use = 1K'
  mv home/store full
  store_crash
  inquest ship --to remote/labels
  inquest ship --store full --to remote
  echo junk >remote/20200101T000000Z-x-00000000.inquest
  printf '[fleet]\ntype = alias\nremote = %s\n' "$PWD/remote" >home/rclone.conf
  inquest list --from fleet: --json | holds 'length == 5 and .[0].damaged and (.[1:] | all(.signer))'
  inquest list --from fleet: --json --since 1h web-2 | holds 'length == 1'
  inquest list --from fleet: --group --json | holds 'map([.signal, .count, .hosts]) | sort == [["SIGABRT", 1, 1], ["SIGSEGV", 3, 3]]'
  run -0 inquest list --from fleet:
  says 'HOST  *PROGRAM' 'web-1  *subject'
  read -r id bundle < <(inquest list --from fleet: --json web-1 | jq -r '.[0] | "\(.id) \(.path)"')
  run -0 inquest show --from fleet: "${id:0:4}"
  says 'on web-1' 'null-dereference' 'inquest debug .* --from fleet:'
  inquest verify "$bundle"
  in_gdb bt
  says follow_null
  run -1 inquest show --from fleet: "${id:0:8}ffffffff"
  run -1 inquest show fleet:nothing.inquest
  printf X | dd of="remote/${bundle#fleet:}" bs=1 seek=9000 conv=notrunc
  run -4 inquest verify "$bundle"
}

@test "a remote that cannot work is named at once, and its credentials are not" {
  needs rclone
  store_crash
  run -2 inquest ship
  says 'ship-to'
  run -2 inquest ship --to 'nowhere,secret_access_key=hunter2:bucket'
  says 'nowhere:bucket.*knows no such remote'
  never_says hunter2
  # The test holds this port and does not listen on it.
  background python3 -uc 'import signal, socket
s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1]); signal.pause()' >port
  eventually test -s port
  run -1 inquest list --from ":webdav,url='http://127.0.0.1:$(cat port)',user=me,pass=hunter2:folder"
  never_says hunter2
  inquest ship --to ":local,nounc=true,hunter2=x:$PWD/remote"
  run -0 inquest show --from ":local,nounc=true,hunter2=x:$PWD/remote"
  never_says hunter2
  for place in home/store home/store/copies evidence; do run -2 inquest ship --to "$place"; done
  [ ! -e evidence ]
  run -2 env PATH=/nonexistent "$BIN/inquest" list --from s3:x
  says 'needs the rclone program'
}

@test "a bundle that waits in the spool is shipped from there, and is not uploaded twice" {
  needs rclone
  with_user
  export HOME=$PWD/user INQUEST_HOME=$PWD/user/home XDG_RUNTIME_DIR=$PWD/user/run
  "${as_user[@]}" mkdir user/home user/run
  configure '[store]' 'keep-free = 100%'
  run -139 "${as_user[@]}" inquest run -- subject null
  says 'waits in memory' "its evidence is in $XDG_RUNTIME_DIR/inquest-spool/"
  "${as_user[@]}" inquest ship --to user/far --json | holds 'length == 1'
  before=$(stat -c %i%Z user/far/*)
  configure '[store]' 'keep-free = 0'
  "${as_user[@]}" inquest prune
  "${as_user[@]}" inquest ship --to user/far
  diff -r --exclude state user/home/store user/far
  [ "$(stat -c %i%Z user/far/*)" = "$before" ]
}
