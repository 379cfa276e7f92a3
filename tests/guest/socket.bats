#!/usr/bin/env bats
# kernels: 5.10 newest
load ../helpers
load guest

setup_file() {
  boot socket --mem 1024
}

needs_socket() {
  [ "$KERNEL" = newest ] || skip "Linux $KERNEL has no coredump socket"
}

@test "install --socket is refused by a kernel without the socket, and else can be undone" {
  if [ "$KERNEL" = newest ]; then
    recorded install 0
    says 'nothing listens yet'
    recorded uninstall 0
  else
    for command in install listen; do
      recorded $command 1
      says 'no coredump socket'
    done
  fi
  recorded pattern 0
  [ "$output" = core ]
}

@test "doctor fails while nothing listens, and proves the listener" {
  needs_socket
  for name in doctor-alone doctor-dead; do
    recorded $name 1
    says '^fail +handler: .*nothing listens'
  done
  recorded doctor 0
  says '^ok +handler' '^ok +test: '
}

@test "a crash through the socket is verified, fetched and released early" {
  needs_socket
  scene thread
  shows '.capture | .method == "fetch" and .released_early and .core == "complete"' \
    '.process | .verified and (.privileged | not)' '.signal.name == "SIGSEGV"' \
    '.signal.tid != .process.pid'
  finds null-dereference
  in_gdb bt
  says 'add_to_total .* at .*faults.c'
}

@test "the kernel's dump mode reaches the handler" {
  needs_socket
  scene setuid
  shows '.process | .verified and .privileged and .uid == 1000'
}

@test "no crash is lost while one listener takes over from another" {
  needs_socket
  scene upgrade
  inquest list --json | holds 'length == 13' '[.[].program] | unique | length == 13'
}

@test "a handler outlives its listener, and every loss is in the kernel's log" {
  needs_socket
  scene orphan
  shows '.capture.core == "complete"'
  recorded kernel-log 0
  says 'a crash may be lost: its handler was ended by signal 9' 'the last listener has died' \
    'the listener has stopped' 'coredump: [0-9]+\(subject-static\): .*(socket|connect)'
}
