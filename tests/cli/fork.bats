#!/usr/bin/env bats
load ../helpers

# The subject's "ledger" thread adds one to a counter in each page in turn. In a core of one instant,
# no counter is ahead of the one before it, and the first is at most one ahead of the last.
ledger_is_of_one_instant() {
  in_gdb 'dump memory ledger ledger ledger+ledger_pages*512'
  python3 - <<'PYTHON'
counts = memoryview(open("ledger", "rb").read()).cast("Q")[::512].tolist()
assert len(counts) == 16384 and counts[0] > 0, counts[0]
assert counts == sorted(counts, reverse=True) and counts[0] - counts[-1] <= 1, set(counts)
PYTHON
}

@test "the core is of one instant, copied, streamed or forked" {
  start ledger
  for mode in --core=full --staging=0 --fork '--fork --staging=0'; do
    # shellcheck disable=SC2086
    snap $mode --require-core "$pid"
    ledger_is_of_one_instant
  done
  shows '.capture.method == "fork"'
}

@test "shared memory, which a clone does not freeze, is of the same instant as the rest" {
  start ledger=shared
  snap --fork "$pid"
  shows '.capture.method == "fork"'
  ledger_is_of_one_instant
}

@test "memory that a clone lacks or has wiped is in the core" {
  echo "kept-$RANDOM" >text
  for step in unforked wiped; do
    start "$step=text"
    snap --fork "$pid"
    shows '.capture.method == "fork"'
    in_gdb 'p secret'
    says "$(cat text)"
  done
}

@test "--fork leaves no child, zombie or SIGCHLD, also to a subreaper" {
  for step in name=plain reaper; do
    rm -f questions && mkfifo questions
    background sh -c 'exec "$@" <>questions >answers' - subject "$step" checks "ready=$step" serve
    eventually test -e "$step"
    snap --fork "$pid"
    shows '.capture.method == "fork"' '.threads | length == 5 and all(.stack_complete)'
    [ -z "$(cat "/proc/$pid"/task/*/children)" ]
    echo >questions
    eventually grep -q 'sigchld=0' answers
  done
}

@test "in a container, the clone never becomes a child of its PID 1" {
  needs_root
  unshare -fp --mount-proc true || machine_lacks 'the test needs a PID namespace'
  run -0 unshare -fp --mount-proc python3 -c '
import os, subprocess
target = subprocess.Popen(["subject", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
os.write(target.stdin.fileno(), b"\n")
target.stdout.readline()
subprocess.run(["inquest", "snapshot", "--for=0", "--fork", str(target.pid)], check=True)
print("children", open("/proc/1/task/1/children").read().split() == [str(target.pid)])'
  says 'children True'
  inquest show --json | holds '.capture.method == "fork"'
}

@test "where a clone would not be safe, the ordinary copy is used and says why" {
  start forbid=56 # clone
  run -0 inquest snapshot --for 0 --fork -o b "$pid"
  says 'copied instead.*seccomp'
  bundle=b
  shows '.capture | .method == "copy" and .core == "complete"'
  runs_freely
}

@test "a seccomp filter on inquest itself stops --fork of a filtered process, and is named" {
  start forbid=169 # reboot
  run -0 subject forbid=169 "sh=inquest snapshot --for 0 --max-pause 10m --fork -o b $pid"
  says 'copied instead.*inquest runs under one too'
  runs_freely
}

# systemd.exec(5) implements each of these with seccomp.
@test "the watch unit has no setting that puts inquest under a seccomp filter" {
  run -0 cat "$TESTS/../etc/systemd/inquest-watch.service"
  never_says '^(SystemCall|Restrict(AddressFamilies|Namespaces|Realtime|SUIDSGID)|LockPersonality)' \
    '^(Protect(Clock|Hostname|KernelLogs|KernelModules|KernelTunables)|PrivateDevices)' \
    '^(MemoryDenyWriteExecute|DynamicUser)'
}

@test "--fork works for an ordinary user" {
  with_user
  background "${as_user[@]}" subject heap=4 ready=user/ready wait
  eventually test -e user/ready
  export INQUEST_HOME=$PWD/user/home
  "${as_user[@]}" inquest snapshot --for 0 --fork "$pid"
  "${as_user[@]}" inquest show --json | holds '.capture | .method == "fork" and .core == "complete"'
}
