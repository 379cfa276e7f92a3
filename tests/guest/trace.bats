#!/usr/bin/env bats
# kernels: 6.1 6.12
load ../helpers
load guest

setup_file() {
  nm "$BIN/subject-static" | awk '$3 == "probed_function" { print $1 }' >"$BATS_FILE_TMPDIR/address"
  boot trace --add "$BATS_FILE_TMPDIR/address:/keys/address"
}

@test "a kernel that refuses gives a gap with the remedy, and the rest of the bundle" {
  scene no-tracefs
  has_gap trace 'mount -t tracefs'
  shows '.threads[0].stack_complete and .interval'
  scene refused
  has_gap profile 'perf_event_paranoid is 3; run inquest as root'
  has_gap trace 'only root'
}

@test "under cpu.max the trace shows the waits for a CPU inside the marked requests" {
  scene throttled
  finds cpu-wait '.trace | .lost == 0 and .operation_count >= 3' \
    'all(.trace.operations[]; .runnable_ns > .duration_ns / 2 and .on_cpu_ns > 45000000 and .on_cpu_ns < 90000000)' \
    'all(.trace.operations[]; .on_cpu_ns + .runnable_ns + .asleep_ns == .duration_ns)'
  inquest timeline -o - "$bundle" | holds '[.traceEvents[] | select(.cat == "operation")][0:2] as [$begin, $done] |
    any(.traceEvents[]; .name == "runnable" and .dur > 50000 and .ts > $begin.ts and .ts + .dur < $done.ts + 1)'
  scene unthrottled
  shows '.trace.operations | length >= 3 and all(.runnable_ns < .duration_ns / 2)' '.trace.threads[0].asleep_ns > 100000000'
  does_not_find cpu-throttled
}

@test "system calls have their names, durations and errors; their arguments are only in the memory part" {
  scene slow-calls
  finds slow-call '.trace.slowest_calls[0] | .name == "flock" and .duration_ns > 100000000' \
    'any(.trace.syscalls[]; .name == "openat" and .errors == .count)' 'all(.trace.syscalls[]; .name != "clock_nanosleep")'
  plaintext_of memory | tar -xO trace/arguments | grep -q ' 73 0x3 0x2 '
  plaintext_of triage | tar -t | grep -qx trace/spans
  plaintext_of triage >triage.tar
  lacks ' 0x3 0x2 ' triage.tar
  scene quick-calls
  does_not_find slow-call
  shows 'any(.trace.syscalls[]; .name == "clock_nanosleep")'
}

@test "a probe counts exactly the calls made, and times them" {
  scene probe
  shows '.trace.probes[0] | .symbol == "probed_function" and .count == 321 and .timed == 321' \
    '.trace.probes[0] | ([.histogram[].count] | add) == 321 and all(.histogram[]; .under_us > 100 or .count == 0)'
}

@test "after SIGKILL in mid-trace, no probe or event remains" {
  recorded events-left 1
  recorded target-left 0
  says sleeping
  [ "$(cat "$OUT/code-during")" = ' cc' ]
  run -1 cmp -s "$OUT/code-before" "$OUT/code-during"
  cmp "$OUT/code-before" "$OUT/code-after"
}

@test "an overflowed buffer reports its loss" {
  scene overflow
  shows '.trace.lost > 0 and .trace.events > 1000'
  has_gap trace 'did not fit'
}

@test "two hosts whose clocks are 5 s apart merge with every send before its receive" {
  scene two-hosts
  mapfile -t bundles < <(inquest list --incident INC-1 --json | jq -r '.[].path')
  run -0 inquest timeline -o trace.json "${bundles[@]}"
  correction=$(jq '.otherData.clocks[] | select(.hostname == "far-away").correction_ns / 1e9' trace.json)
  says "far-away .* is corrected by $(awk '{ printf "%.6f", $1 }' <<<"$correction") s"
  # Both bundles have one monotonic clock, which gives the true distance between their wall clocks.
  skew=$(for each in "${bundles[@]}"; do inquest show --json "$each"; done | jq -s 'map(.time |
    (.wall[:19] + "Z" | fromdate) + ("0" + .wall[19:-1] | tonumber) - .monotonic_ns / 1e9) | max - min')
  holds "$skew > 5" "$correction + $skew | fabs < 0.1" <trace.json
  holds '.otherData | .messages == 40 and .unordered == []' \
    '[.traceEvents[] | select(.cat == "message")] | group_by(.id) | length == 40 and
      all(.[0].ph == "s" and .[1].ph == "f" and .[0].ts < .[1].ts and .[0].pid != .[1].pid)' <trace.json
  run -0 inquest timeline "${bundles[0]}"
  says 'send 20$' 'operation [0-9]+, for'
}

@test "the JSON keys that were released are still in these bundles" {
  scenes_have_released_keys guest/trace
}
