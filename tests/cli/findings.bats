#!/usr/bin/env bats
# The findings that need a cgroup are in tests/guest/.
load ../helpers
load stacks

# Usage: crash_finds ID STEP...
# A crash of the subject with these steps has that finding first.
crash_finds() {
  crash subject "${@:2}"
  shows ".findings[0] | .id == \"$1\" and (.next | length) > 0 and (.evidence | length) > 0"
}

@test "each kind of crash has its finding" {
  echo 0123456789abcdef >text
  crash_finds null-dereference null
  crash_finds bad-jump null-call
  shows '.threads[0].frames[1].function == "call_null"'
  crash_finds bad-jump smash=text
  crash_finds bad-access read-only
  crash_finds bad-access wild=text
  crash_finds bad-access overrun=text
  crash_finds abort assert
  shows '.signal.abort_message | test("Assertion .zero == 42. failed")'
  crash_finds abort double-free
  shows '.findings[0].summary | test("free_twice.*double free")'
  for steps in recurse 'thread recurse'; do
    # shellcheck disable=SC2086
    crash_finds stack-overflow $steps
    shows '.threads[0] | (.frames | length) < 20 and any(.frames[]; .recursion.times > 1000)'
  done
  crash_finds division-by-zero divide
}

@test "a stack whose return address was cleared is said to end early" {
  crash subject wipe-return
  shows '.threads[0] | .frames[-1].function == "wipe_return" and .stack_complete == false'
  run -0 inquest stack "$bundle"
  says 'the stack goes on'
}

@test "the real fault is found when a handler raised it again" {
  for handler in reraise reraise=altstack; do
    crash_finds null-dereference "$handler" null
    shows '.signal.original.address == "0x8"' '.findings[0].summary | test("add_to_total")' \
      'any(.threads[0].frames[]; .interrupted and .function == "add_to_total")'
  done
  crash_finds bad-jump reraise null-call
  crash_finds stack-overflow reraise=altstack recurse
}

@test "a signal from another process names its sender" {
  bundle=killed
  background inquest run -o killed -- subject ready=ready wait
  eventually test -e ready
  sender=$BASHPID
  kill -ABRT "$(pgrep --oldest -P "$pid")"
  wait "$pid" || true
  finds killed-by-signal ".findings[0].evidence | .sender_pid == $sender and .sender_name"
  does_not_find abort
}

@test "an uncaught exception is named, demangled; a caught one is no crash" {
  needs g++
  g++ -g -O1 -o throw "$TESTS/subjects/others/throw.cpp"
  inquest run -- ./throw catch
  inquest list --json | holds 'length == 0'
  crash ./throw 2>log
  finds uncaught-exception '.findings[0].summary | contains("shop::basket<int>::check_out (throw.cpp:")'
  plaintext_of memory | tar -xO logs/stderr | grep -q 'the card was declined'
  crash ./throw just terminate
  finds abort '.findings[0].summary | contains("std::terminate was called")'
}

@test "a deadlock is named with its cycle; threads that only wait are not one" {
  start locks=opposite
  snap "$pid"
  finds deadlock '.findings[0].evidence.cycle | length == 2 and .[0].holder_tid == .[1].tid and .[1].holder_tid == .[0].tid'
  in_gdb "info symbol $(jq -r '.findings[0].evidence.cycle[0].lock' shown.json)"
  says '^locks '
  start locks=same
  snap "$pid"
  does_not_find deadlock
  shows 'any(.threads[]; .waits_for.kind == "mutex")'
}

@test "a process that was already stopped has the finding stopped" {
  start threads=2
  snap "$pid"
  does_not_find stopped
  kill -STOP "$pid"
  eventually grep -q '^State:.T' "/proc/$pid/status"
  snap "$pid"
  finds stopped
}

@test "descriptors near their limit are a finding, and few are not" {
  ulimit -Sn 128
  start fds=115
  snap "$pid"
  finds fd-exhaustion '.findings[] | select(.id == "fd-exhaustion") | .evidence | .commonest == "/dev/null" and .max == 128'
  start fds=20
  bundle=$(inquest snapshot --for 100ms "$pid")
  shows "[.findings[].id] - $MACHINE_FINDINGS == []"
}

@test "C, C++, python3 and redis-server have the frames that gdb finds" {
  needs g++ python3 redis-server
  crash subject thread "plugin=$BIN/plugin.so" reraise assert
  agrees_with_gdb
  g++ -g -O2 -o throw "$TESTS/subjects/others/throw.cpp"
  crash ./throw
  agrees_with_gdb
  crash python3 -c 'import ctypes; ctypes.string_at(0)'
  agrees_with_gdb
  finds null-dereference
  needs_version redis 7.0 "$(redis-server --version)"
  bundle=redis.inquest
  background inquest run -o "$bundle" -- redis-server --port 0 --unixsocket redis --enable-debug-command yes \
    --crash-memcheck-enabled no >/dev/null
  eventually redis-cli -s redis ping
  redis-cli -s redis debug segfault || true
  wait "$pid" || true
  agrees_with_gdb
  shows '.signal.original.name == "SIGSEGV"' '.findings[0].summary | test("debugCommand")'
}

@test "the tail of stderr, and the output of attach commands, are in the memory part" {
  configure '[capture]' "attach = sh -c 'echo \"pid \$INQUEST_PID of \$INQUEST_PROGRAM\"'" 'attach = yes' \
    'attach = no-such-program' 'attach = sleep 600'
  head -c 1000000 /dev/zero >log
  crash subject 'name=$(reboot)' say=last-words null 2>>log
  inquest open "$bundle" opened
  grep -qa last-words opened/logs/stderr
  [ "$(stat -c %s opened/logs/stderr opened/logs/attach-2 | paste -s)" = $'262144\t1048576' ]
  [ "$(cat opened/logs/attach-1)" = "pid $(label | jq .pid) of \$(reboot)" ]
  has_gap attach 'yes: it wrote more than'
  has_gap attach 'cannot run no-such-program'
  has_gap attach 'sleep: it did not end in time'
}

stripped_crash() {
  mkdir debug
  objcopy --only-keep-debug "$BIN/subject" debug/any-name
  strip -o service "$BIN/subject"
  crash ./service null
  shows '.threads[0].frames[0] | has("line") | not'
}

@test "--debug-dir gives lines, from a file with the right build ID alone" {
  stripped_crash
  run -0 inquest stack --debug-dir debug "$bundle"
  says 'add_to_total .*faults.c:[0-9]+' follow_null
  objcopy --only-keep-debug "$BIN/subject-static" debug/any-name
  run -0 inquest stack --debug-dir debug "$bundle"
  never_says faults.c
}

@test "debuginfod gives lines when reading, and is never asked when capturing" {
  needs debuginfod curl unshare ip
  alone=(unshare -n)
  [ "$(id -u)" = 0 ] || alone+=(-r)
  "${alone[@]}" true || machine_lacks 'the test needs a network namespace, since debuginfod listens on every address'
  stripped_crash
  export DEBUGINFOD_CACHE_PATH=$PWD/cache bundle
  run -0 "${alone[@]}" bash -ec '
    ip link set lo up
    debuginfod -vv -p 8002 -d db -F debug >server.log 2>&1 3>&- &
    trap "kill -9 $!" EXIT
    export DEBUGINFOD_URLS=http://127.0.0.1:8002
    until curl -fs --noproxy "*" $DEBUGINFOD_URLS/metrics | grep -q "^found_debuginfo_total.* 1$"; do sleep 0.1; done
    inquest run -- ./service null || true
    test "$(grep -c /buildid/ server.log)" = 0
    no_proxy="*" inquest stack "$bundle"'
  says 'follow_null .*faults.c:[0-9]+'
}
