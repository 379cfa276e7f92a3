#!/usr/bin/env bats
load ../helpers

resident_shared_kib() {
  awk '/^RssShmem/ { print $2 }' "/proc/$pid/status"
}

@test "a snapshot has the shared memory that a process has not mapped in, and does not map it in" {
  needs_root
  needs gdb
  start dropped-shared=8
  before=$(resident_shared_kib)
  for mode in --core=full --staging=0 --fork; do
    snap $mode "$pid"
    [ "$(resident_shared_kib)" -lt $((before + 1024)) ]
    in_gdb 'p/x *last_word'
    says 0x1122334455667788
  done
}

@test "a capture is the OOM killer's first choice, and the commands that it starts are not" {
  with_user
  printf '%s\n' '#!/bin/sh' "cat /proc/self/oom_score_adj >>$PWD/user/hooks" \
    "until grep -x 1000 /proc/\$PPID/oom_score_adj >>$PWD/user/ours; do sleep 0.02; done" >hook
  chmod 755 hook
  export INQUEST_HOME=$PWD/user
  configure '[capture]' "attach = $PWD/hook" "on-capture = $PWD/hook"
  ours=$(cat /proc/self/oom_score_adj)
  [ "$ours" != 1000 ] || skip "this shell is already the OOM killer's first choice"
  run -0 "${as_user[@]}" inquest run -- sh -c \
    'subject null; cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj >user/command'
  [ "$(cat user/hooks user/command | xargs)" = "$ours $ours $ours $ours" ]
  [ "$(xargs <user/ours)" = '1000 1000' ]
}
