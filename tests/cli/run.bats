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

job() {
  python3 -B "$TESTS/cli/job.py" "$1"
}

@test "a command that handles SIGTSTP does so before run stops, and goes on with run" {
  job suspend
}

@test "a child of the command can handle SIGTSTP while run is stopped" {
  job suspend_child
}

@test "run stops, goes on and ends with a command that is signalled directly" {
  job stop_command
}

@test "a signal to the whole process group reaches the command once" {
  job signal_group
}

@test "run dies of SIGINT if its command does, so that a shell leaves its loop" {
  job interrupt
}

@test "if the tracer is killed, the command runs on and run has its status" {
  background inquest run -- subject ready=ready await=go exit=7 2>log
  eventually test -s ready
  kill -9 "$(awk '/^TracerPid/ { print $2 }' "/proc/$(cat ready)/status")"
  touch go
  wait "$pid" || code=$?
  [ "$code" = 7 ]
  grep 'killed the tracer' log
}

GETPPID=110

# The bundle's first thread is the one that made the forbidden call.
shows_forbidden_call() {
  shows ".signal.name == \"$1\" and .capture.core == \"complete\"" '.threads[0].tid == .signal.tid' \
    'any(.threads[0].frames[]; .function == "make_system_call")' "${@:2}"
}

@test "a process that a seccomp filter kills is captured, with all its threads" {
  ulimit -Sc 0
  run -159 inquest run -o killed -- subject threads=3 forbid=$GETPPID thread-syscall=$GETPPID
  bundle=./killed
  # The main thread may still be in clone, for which glibc has no unwind table.
  shows_forbidden_call SIGSYS '.signal.code_name == "SYS_SECCOMP"' \
    '.threads | length == 5 and .[0].syscall == "getppid" and (map(select(.stack_complete)) | length >= 4)'
  [ ! -e killed.2 ]
  finds seccomp-kill '.findings[0].evidence.name == "getppid"'
  crash subject forbid=$GETPPID null
  does_not_find seccomp-kill
}

@test "a thread that seccomp kills is captured, and its process runs on" {
  run -139 inquest run -o killed -- subject forbid-thread=$GETPPID thread-syscall=$GETPPID null
  bundle=./killed
  shows_forbidden_call SIGSYS '.threads | length == 2'
  bundle=./killed.2
  shows '.signal.name == "SIGSEGV"'
}

@test "a kill by strict seccomp is captured, and a plain SIGKILL is not" {
  grep -q '^Seccomp:.0' /proc/self/status || skip 'strict mode is refused beneath a seccomp filter'
  crash subject strict syscall=$GETPPID
  shows_forbidden_call SIGKILL
  # shellcheck disable=SC2016 # the inner shell expands it
  run -137 inquest run -o plain -- subject forbid=9999 'sh=kill -9 $$'
  [ ! -e plain ]
}

# Runs inquest as a user whose home cannot be written, and whose TMPDIR is `user`.
without_home() {
  "${as_user[@]}" env -u INQUEST_HOME -u XDG_CONFIG_HOME -u XDG_DATA_HOME HOME="$PWD/locked" \
    TMPDIR="$PWD/user" inquest "$@"
}

@test "with a home that cannot be written, a crash is kept for the reader that is named" {
  with_user
  mkdir -m 555 locked
  make_keys team
  run -139 without_home run -r "$(cat team.pub)" -o user/crash -- subject null
  inquest show --json -i team.key user/crash |
    holds '.capture.core == "complete"' 'any(.gaps[]; .what == "signature")'
  [ "$(ls user)" = crash ]
}

@test "with a home that cannot be written, the keys and the store go to a temporary folder" {
  with_user
  mkdir -m 555 locked
  run -0 without_home run -- true
  [ -z "$(ls user)" ]
  run -0 without_home run -- sh -c 'subject null; subject abort; true'
  says 'keeping the keys in .*/user/inquest-' 'using the store .*/user/inquest-'
  bundles=(user/inquest-*/*.inquest)
  [ "${#bundles[@]}" = 2 ]
  for bundle in "${bundles[@]}"; do
    "${as_user[@]}" inquest show --json -i user/inquest-*/identity "$bundle" |
      holds '.capture.core == "complete"'
  done
}

tracer_has_stalled() {
  tracer=$(pgrep -P "$pid" -x inquest-run) && grep -q '^State:.T' "/proc/$tracer/status"
}

@test "a fatal signal still reaches the command if the tracer is killed during the capture" {
  FAULT=stall:1 FAULT_CALLS=calls background inquest-faulty run --staging 0 -- \
    subject noise=8 ready=ready await=go
  eventually test -s ready
  kill -ABRT "$(cat ready)"
  eventually tracer_has_stalled
  kill -9 "$tracer"
  touch go
  status=0
  wait "$pid" || status=$?
  [ "$status" = $((128 + $(kill -l ABRT))) ]
}
