#!/usr/bin/env bats
# The slow tests of stacks in Go.
load ../helpers
load ../cli/stacks
load ../cli/runtimes
load ../cli/go

listens() {
  ss -Hltnp | grep -q "pid=$pid,"
}

is_stopped_and_idle() {
  kill -CONT "$pid" && kill -STOP "$pid" && snap "$pid" &&
    shows 'all(.tasks[]; .state | startswith("runn") | not)' >/dev/null
}

# A goroutine could move between the snapshot and the dump, so the process stays stopped until then.
like_dump_when_idle() {
  eventually is_stopped_and_idle
  kill -QUIT "$pid"
  kill -CONT "$pid"
  like_dump "$1"
}

@test "a busy program has a right stack at 95% of random moments, and a wrong one at none" {
  build "$SUBJECTS/busy.go" -ldflags='-s -w'
  background ./shop
  is_mostly_right go
}

@test "the parked goroutines are on the lines that delve finds" {
  needs dlv
  build "$SUBJECTS/parked.go"
  park
  printf '%s\n' 'goroutines -t 50' exit >commands
  echo n | TERM=dumb dlv attach "$pid" --check-go-version=false --allow-non-terminal-interactive --init commands >found
  # delve also shows the wrapper of each "go" statement, which is on a line of main.
  own_lines() { awk '$1 < 82' | sort -n; }
  sed -nE 's/^\s+at .*parked.go:([0-9]+)$/\1/p' found | own_lines >theirs
  [ "$(wc -l <theirs)" -ge 99 ]
  inquest stack --json "$bundle" | jq '.tasks[].frames[] | select(.standard | not).line' | own_lines | diff theirs -
}

@test "rclone's server has the goroutines that it prints" {
  needs rclone
  GOTRACEBACK=all background rclone --config /dev/null serve http --addr 127.0.0.1:0 . 2>dump
  eventually listens
  like_dump_when_idle 4
}

@test "delve's server, which a recent Go has built, has the goroutines that it prints" {
  needs dlv
  GOTRACEBACK=all background dlv dap --listen 127.0.0.1:0 >/dev/null 2>dump
  eventually listens
  like_dump_when_idle 3
}
