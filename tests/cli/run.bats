#!/usr/bin/env bats
load ../helpers

@test "a crash under run becomes a bundle that shows the fault" {
  run --separate-stderr -139 inquest run -- subject threads=3 thread null
  [ -z "$output" ]
  output=$stderr says 'made the identity' 'crashed with SIGSEGV'
  bundle=$(echo home/store/*.inquest)
  shows '.kind == "crash" and .format == 1 and .capture.core == "complete"' \
    '.signal | .name == "SIGSEGV" and .address == "0x8"' \
    '.threads | length == 5 and .[0].name == "worker"' '.threads[0].tid == .signal.tid' \
    '.threads[0].frames[0] | .function == "add_to_total" and .inlined and .line > 0' \
    'all(.threads[]; .stack_complete)' '.process.verified'
  in_gdb bt 'p $_siginfo.si_signo'
  says 'add_to_total \(order=0x0\) at .*faults.c:[0-9]+' 'worker .* at .*threads.c' '= 11$'
  run -0 inquest show
  says '^CRASH +subject' 'null-dereference' '^Next +inquest stack'
  # A finding about the machine takes two lines.
  extra=$(jq "[.findings[].id] | length - (. - $MACHINE_FINDINGS | length)" shown.json)
  [ "${#lines[@]}" -le $((24 + 2 * extra)) ]
}

@test "run exits as its command does, and as env does if it cannot start" {
  run -0 inquest run -- true
  run -7 inquest run subject exit=7
  run -143 inquest run -- sh -c 'kill $$'
  run -127 inquest run -- no-such-command
  run -126 inquest run -- /etc/passwd
  run -125 inquest run --no-such-flag -- true
  run -125 inquest run -o /no/such/folder/b -- touch started
  [ ! -e started ]
  inquest list --json | holds 'length == 0'
}

@test "the command gets run's input, output, signal state and limits" {
  [ "$(echo hello | inquest run -- cat)" = hello ]
  probe='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; ls /proc/self/fd'
  ulimit -Sn 512
  [ "$(inquest run -- sh -c "$probe")" = "$(sh -c "$probe")" ]
}

@test "the command's own handlers work, and a fault that it survives is not captured" {
  run -0 inquest run -- subject recover
  says recovered
  inquest list --json | holds 'length == 0'
}

@test "a crash of a child is captured, and its parent sees the signal" {
  run -0 inquest run -- sh -c 'subject child thread abort; subject null; echo "then $?"'
  says 'child signal 6' 'then 139'
  inquest list --json | holds 'map(.signal) == ["SIGABRT", "SIGSEGV"]'
}

@test "a signal that is sent to run reaches its command" {
  background inquest run -- subject ready=ready wait
  eventually test -e ready
  kill -TERM "$pid"
  wait "$pid" || code=$?
  [ "$code" = 143 ]
}

@test "a crash after the main thread has exited is read through a live thread" {
  crash subject leader-exits null
  shows '.capture.core == "complete"' '.threads[0].frames[1].function == "follow_null"' \
    '.process.exe | endswith("/subject")' '.process.argv[1] == "leader-exits"'
}

@test "run needs no root" {
  with_user
  run -139 "${as_user[@]}" env INQUEST_HOME="$PWD/user/home" inquest run -- subject thread null
  run -0 "${as_user[@]}" env INQUEST_HOME="$PWD/user/home" inquest debug -- -batch -ex bt
  says 'follow_null .* at .*faults.c'
}

@test "--core chooses how much is kept, and --require-core fails on less" {
  run -139 inquest run --core stacks -- subject heap=32 threads=2 null
  bundle=$(inquest list --json | jq -r '.[-1].path')
  label | holds '.core == "stacks" and .parts.memory.size < 1000000'
  in_gdb 'thread apply all bt'
  says follow_null idle_worker
  run -139 inquest run --core none -- subject null
  run -1 inquest debug -- -batch
  says 'no core'
  run -1 inquest run --core stacks --require-core -- subject null
  says 'not complete'
}

@test "a hard core limit of 0 keeps no memory, unless the config overrules it" {
  crash subject core-limit=0 null
  label | holds '.parts | keys == ["binaries", "triage"]'
  run -0 inquest show "$bundle"
  says ignore-core-limit follow_null
  configure '[capture]' 'ignore-core-limit = yes'
  crash subject core-limit=0 null
  shows '.capture.core == "complete"'
}

@test "a soft core limit of 0 is a full capture" {
  ulimit -Sc 0
  crash subject null
  shows '.capture.core == "complete"'
}

@test "with -o, later crashes get numbered files" {
  inquest run -o crash -- sh -c 'subject null; subject abort; subject divide; true'
  for each in crash:SEGV crash.2:ABRT crash.3:FPE; do
    bundle=${each%:*}
    label | holds ".signal == \"SIG${each#*:}\""
  done
}
