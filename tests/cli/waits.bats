#!/usr/bin/env bats
# Each wait that is a finding has a twin, with the same parties, that has none.
# shellcheck disable=SC2154 # waits.bash sets `other`
load ../helpers
load waits

# Usage: twins WAY FINDING
# Leaves `bundle` at the one that is stuck.
twins() {
  stage "$1" free
  bundle=$(inquest snapshot --for 300ms --max-pause 10m --core stacks "$pid")
  shows '.findings == []'
  stage "$1" stuck
  bundle=$(inquest snapshot --for 300ms --max-pause 10m --core stacks "$pid")
  shows ".findings[0].id == \"$2\""
}

@test "a file lock names its file and its holder, and nothing of the holder's data" {
  twins file-lock lock-wait
  shows "any(.waits[]; .kind == \"file-lock\" and .holder.pid == $other and (.object | endswith(\"/ledger.lock\")))" \
    ".related[] | select(.pid == $other) | .name == \"other\" and .syscall == \"pause\"" \
    '[.related[] | keys[]] - ["pid", "start_ticks", "name", "unit", "state", "syscall", "thread_count"] == []'
}

@test "a mutex in shared memory names the stopped process that holds it" {
  twins stopped-holder stopped-holder
  shows ".findings[0].summary | contains(\"$other\") and contains(\"is stopped\")"
}

@test "a mutex whose holder has ended is said to be abandoned" {
  twins abandoned abandoned-lock
}

@test "locks that record no holder name the lines that wait for them" {
  twins lock-cycle lock-wait
  shows '.findings[0].summary | test("take \\(waits.py:[0-9]+\\).*may be a deadlock")'
}

@test "a full pipe names its reader" {
  twins full-pipe full-pipe
  shows "any(.waits[]; .kind == \"pipe-full\" and .holder.pid == $other)"
}

@test "a peer that has not read a request is named; one that owes nothing is not accused" {
  twins silent-peer silent-peer
  shows "any(.waits[]; .holder.pid == $other and .unread_bytes > 0)"
}

@test "connections that nobody accepts are counted" {
  twins not-accepting not-accepting
  shows '.findings[0].evidence.used == 3'
}
