#!/usr/bin/env bats
load ../helpers
load runtimes

# Usage: counts TABLE NAME COUNT [BUNDLE]...
counts() {
  [ $# -gt 3 ] || set -- "$@" "$bundle"
  inquest heap --json "${@:4}" >heap.json
  holds "[.[\"$1\"].rows[] | select(.name == \"$2\") | .count] == [$3]" <heap.json
}

# Starts a command, and takes a snapshot once it has made the file "ready".
snap_ready() {
  rm -f ready
  background "$@"
  eventually test -e ready
  snap "$pid"
}

@test "malloc's live blocks and C++ objects are counted exactly in a stripped program, and so is their growth" {
  needs g++
  for flags in -static -pie; do
    g++ -O1 -s -pthread "$flags" -o hoard "$SUBJECTS/hoard.cpp" "$ALL_OF_PTHREAD"
    snap_ready ./hoard
    counts c++ shop::Order 30000
    holds '.gaps == []' '.malloc.free_bytes >= 10000 * 128' '.mappings.bytes > 0' \
      '[.malloc.rows[] | select(.name | test("to (120|100008|41943024) ")) | .count] == [3, 700, 30000]' <heap.json
  done
  earlier=$bundle
  kill -USR1 "$pid"
  eventually test -e grown
  snap "$pid"
  counts c++ shop::Order 1000 "$earlier" "$bundle"
  run -0 inquest heap "$earlier" "$bundle"
  says '\+1000  shop::Order'
}

@test "CPython's objects are counted exactly, small and large, with and without the collector's links" {
  needs python3
  cat >hoard.py <<'END'
import signal
class Order: pass
class Bare: __slots__ = ()
class Large: __slots__ = [f"a{n}" for n in range(100)]
kept = [kind() for kind in (Order, Bare, Large) for _ in range(20000)]
del kept[::4]
open("ready", "w")
signal.pause()
END
  snap_ready python3 hoard.py
  counts python Order 15000
  holds '[.python.rows[] | select(.name == "Bare" or .name == "Large") | .count] == [15000, 15000]' <heap.json
}

@test "HotSpot's objects are counted exactly under each collector that we read, and another is a gap" {
  needs java javac
  printf '%s\n' 'class Hoard { static class Order { long total; } static Object[] kept = new Order[600000];' \
    'public static void main(String[] a) throws Exception {' \
    'for (int n = 0; n < 30000; n++) { kept[n] = new Order(); if (n == 20000) System.gc(); }' \
    'new java.io.File("ready").createNewFile(); Thread.sleep(Long.MAX_VALUE); } }' >Hoard.java
  javac Hoard.java
  for collector in G1 Parallel Serial; do
    snap_ready java -Xmx64m "-XX:+Use${collector}GC" Hoard
    counts java 'Hoard$Order' 30000
    holds '.java.rows[0].name == "Hoard$Order[]"' <heap.json
    kill -9 "$pid"
  done
  snap_ready java -Xmx64m -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC Hoard
  inquest heap --json "$bundle" | holds 'has("java") | not' 'any(.gaps[]; test("Java heap is not read"))'
}

@test "Go's objects are counted exactly by size class, in a stripped program" {
  needs go
  printf '%s\n' 'package main' 'import ("os"; "time")' 'var kept [5000]*[3400]byte' \
    'func main() { for n := range kept { kept[n] = new([3400]byte) }; os.Create("ready"); time.Sleep(time.Hour) }' >hoard.go
  go build -ldflags '-s -w' -o hoard hoard.go
  snap_ready ./hoard
  counts go 'up to 3456 bytes' 5000
}

@test "another allocator is named, with the mappings; a core of stacks, or a triage key, is refused" {
  needs redis-server
  background redis-server --port 0 --unixsocket redis >/dev/null
  eventually redis-cli -s redis ping
  make_keys full triage
  snap -r full.pub --triage-reader triage.pub "$pid"
  run -0 inquest heap -i full.key "$bundle"
  says 'another allocator, jemalloc' '^Mappings '
  run ! inquest heap -i triage.key "$bundle"
  snap --core stacks "$pid"
  run -1 inquest heap "$bundle"
  says 'no whole core'
}
