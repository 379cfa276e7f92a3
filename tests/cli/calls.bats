#!/usr/bin/env bats
# A blocked system call has the result that it would have had without us.
load ../helpers

ALL='19 whole'

# Starts the subject, and waits for its step ready=ready. `finish` ends its step await=go.
launch() {
  background subject "$@" >printed
  eventually test -s ready
}

# Sets `output` to what the subject has printed.
finish() {
  touch go
  wait "$pid"
  output=$(cat printed)
  echo "$output"
}

is_writing() {
  [ -s ready ] && grep -q pipe_write "/proc/$(cat ready)/wchan"
}

@test "every kind of blocked call completes after a snapshot" {
  launch block ready=ready await=go finish-calls
  snap --core stacks "$pid"
  finish
  [ "$output" = "$ALL" ]
}

@test "every kind of blocked call completes after --fork, and again" {
  launch block ready=ready await=go finish-calls
  snap --fork "$pid"
  shows '.capture.method == "fork"'
  snap --fork "$pid"
  finish
  [ "$output" = "$ALL" ]
}

@test "under run, ignored signals cut no call short" {
  run -0 inquest run -- subject block "finish-calls=$(kill -l WINCH)"
  [ "$output" = "$ALL" ]
}

@test "calls complete though the tracer is killed in the pause" {
  launch noise=8 block ready=ready await=go finish-calls
  stall_snapshot --max-pause 10m
  is_in_ptrace_stop "$pid"
  kill -9 "$(pgrep -P "$capture" -x inquest-tracer)" "$capture"
  finish
  [ "$output" = "$ALL" ]
}

@test "a seccomp filter's forbidden call is not made to complete another" {
  launch forbid=271 block=write ready=ready await=go finish-calls # ppoll
  snap --core stacks "$pid"
  finish
  [ "$output" = '1 whole' ]
}

@test "a handled signal still ends a write that has outlasted a snapshot" {
  launch block=write ready=ready await=go interrupt-calls finish-calls
  snap --core stacks "$pid"
  finish
  says '^write returned 65536 and moved 65536$'
}

@test "a shutdown still ends a write that has outlasted a snapshot, with no SIGPIPE" {
  launch block=stream-write block=sendmsg block=pwritev2 ready=ready await=go shut-calls
  snap --core stacks "$pid"
  finish
  [ "$(grep -c 'returned a count' <<<"$output")" = 3 ]
}

@test "a later snapshot shows a thread in the call that the program made" {
  launch block=write ready=ready wait
  for _ in first second; do
    snap --core stacks "$pid"
    shows '.threads[] | select(.name == "write") |
      .syscall == "write" and .stack_complete and any(.frames[]; .function == "call_write")'
  done
}

# Usage: snapshot_writer STEP OPTION...
# Takes a snapshot while the main thread writes to a full pipe, and sets `count` to the bytes written.
snapshot_writer() {
  rm -f ready pipe
  mkfifo pipe
  exec 7<>pipe
  exec 8<pipe
  background subject ready=ready "$1" >&7
  exec 7>&-
  eventually is_writing
  snap "${@:2}" "$pid"
  count=$(wc -c <&8)
  wait "$pid"
}

@test "a write of the only thread completes, though --fork borrows that thread" {
  snapshot_writer write-once --fork
  shows '.capture.method == "fork"'
  [ "$count" = 1000000 ]
}

@test "a coroutine's stack is left alone, and its write returns in part" {
  snapshot_writer coroutine-write --core stacks
  [ "$count" = 65536 ]
}

@test "under run, an ignored timer cuts short neither a long copy nor a wait for a signal" {
  cat >copies.py <<'END'
import ctypes, os, signal, threading
size = 16 << 20
signal.signal(signal.SIGALRM, signal.SIG_IGN)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
source, sent, copied = (os.memfd_create("file") for _ in range(3))
data = os.getrandom(size)
os.write(source, data)
counts = [len(data), len(os.read(os.open("/dev/zero", os.O_RDONLY), size)),
          os.sendfile(sent, source, 0, size), os.copy_file_range(source, copied, size, 0)]
assert counts == [size] * 4, counts
assert os.pread(sent, size, 0) == data == os.pread(copied, size, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGHUP]).start()
assert ctypes.CDLL(None).sigwaitinfo((ctypes.c_uint64 * 16)(1), None) == signal.SIGHUP
END
  inquest run -- python3 copies.py
}
