#!/usr/bin/env bats
load ../helpers

# Each test makes its command slow by other means than the machine's speed.
slowly() {
  needs strace
  needs_plain_build 'the leak checker cannot run under strace'
  slow=(strace -f -o calls -e "trace=$1" -e "inject=$1:delay_enter=${2:-30}ms")
}

# Runs a command with a terminal for its standard error, and sets `output` to what that has got.
on_terminal() {
  run -0 python3 -B -c '
import os, subprocess, sys
ours, theirs = os.openpty()
command = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=theirs)
os.close(theirs)
try:
    while True:
        sys.stdout.buffer.write(os.read(ours, 4096).replace(b"\r", b"\n").replace(b"\033[K", b"<erase>"))
except OSError:
    sys.exit(command.wait())' env TERM=xterm "$@"
}

# The bar has moved, and was erased in the end.
has_bar() {
  says "^$1: [0-9.]+ ?[KM]i?B? of [0-9.]+ ?Mi?B?, [0-9]+ ?s left \[#+-*\]<erase>$"
  [ "$(grep -F '<erase>' <<<"$output" | tail -n 1 | cut -c1-7)" = '<erase>' ]
}

make_bundle() {
  start noise=64
  snap "$pid"
}

@test "a long snapshot and import show a bar" {
  slowly pwrite64
  start noise=64
  on_terminal "${slow[@]}" inquest snapshot --for 0 --max-pause 10m -o b "$pid"
  has_bar 'sealing the core'
  inquest open b --core-only -o core
  on_terminal "${slow[@]}" inquest import core
  has_bar 'sealing the core'
}

@test "a long open, debug and verify show a bar" {
  slowly pwrite64
  make_bundle
  on_terminal "${slow[@]}" inquest open "$bundle" opened
  has_bar opening
  on_terminal "${slow[@]}" inquest open "$bundle" --core-only -o core
  has_bar opening
  on_terminal "${slow[@]}" inquest debug "$bundle" -- -batch
  has_bar opening
  slowly pread64
  on_terminal "${slow[@]}" inquest verify "$bundle"
  has_bar verifying
}

@test "a long ship shows a bar" {
  needs rclone
  make_bundle
  on_terminal env RCLONE_BWLIMIT=30M inquest ship --to "$PWD/remote"
  has_bar shipping
}

@test "there is no bar in a file, in a pipe or on a dumb terminal" {
  slowly pwrite64
  make_bundle
  "${slow[@]}" inquest open "$bundle" one 2>log
  [ ! -s log ]
  run -0 "${slow[@]}" inquest open "$bundle" two
  [ -z "$output" ]
  on_terminal env TERM=dumb "${slow[@]}" inquest open "$bundle" three
  [ -z "$output" ]
}
