#!/usr/bin/env bats
# Traces and probes need tracefs, and are in tests/guest/.
load ../helpers

@test "a program without frame pointers that spends 70% and 30% is profiled within 5 points" {
  needs_perf
  start split
  profile 2000 3000 --profile-rate 997 # 5 points are then five standard deviations
  shows '.profile | .rate_hz == 997 and .cpu_ms > 0'
  inquest stack --folded "$bundle" >folded
  run -0 awk '{ all += $NF } /split_time;seventy/ { a += $NF } /split_time;thirty/ { b += $NF }
    END { print a / all, b / all; exit !(a / all > .65 && a / all < .75 && b / all > .25 && b / all < .35) }' folded
  shows '.profile.top[0].function == "seventy" and .profile.top[1].function == "thirty"'
  run -0 inquest show "$bundle"
  says '^Profile +[0-9]+ samples at 997 Hz' '%  seventy'
  run -0 inquest report -o - "$bundle"
  says 'Flame graph.*<b title="seventy: '
}

@test "threads that start during the interval are profiled too" {
  needs_perf
  needs_root # to see what inquest, which is not dumpable, has open
  background subject await=go split wait
  target=$pid
  background inquest snapshot --profile --core stacks --for 10m -o late "$target"
  eventually sh -c "ls -l /proc/$pid/fd | grep -q perf_event"
  eventually grep -q '^230 ' "/proc/$pid/syscall" # clock_nanosleep
  touch go
  await_cpu_ticks "$target" 50
  kill -TERM "$pid"
  wait "$pid"
  bundle=./late
  shows '.profile.rate_hz == 99' 'any(.profile.top[]; .function == "seventy")'
}

@test "sampled stack bytes are not in triage" {
  needs_perf
  echo "sampled-$RANDOM-$RANDOM-secret" >text
  start split=text
  profile 20 500
  plaintext_of memory | grep -qaF "$(cat text)"
  plaintext_of triage >triage.tar
  lacks "$(cat text)" triage.tar
}

@test "a watch can profile, and its timeline has the trigger and the counters" {
  needs_perf
  configure '[recorder]' 'sample-every = 50ms'
  start split
  first=$(inquest watch --pid "$pid" --when 'cpu > 5% for 200ms' --count 1 --for 200ms --profile --incident INC-9)
  inquest show --json "$first" | holds '.profile.rate_hz == 99'
  crash subject null
  run -0 inquest timeline "$bundle" "$first"
  [[ ${lines[0]} == *'a watch fired: cpu > 5% for 200ms' ]]
  [[ ${lines[-1]} == *'crash, SIGSEGV: add_to_total'* ]]
  inquest timeline -o trace.json "$bundle" "$first"
  holds '.traceEvents | any(.ph == "C" and .name == "cpu_percent") and any(.cat == "trigger")' \
    '[.traceEvents[] | select(.cat == "capture")] | sort_by(.ts) | map(.pid) == [2, 1]' \
    '.otherData | .unordered == [] and (.clocks | length) == 1' <trace.json
}

@test "what cannot be recorded is refused, or is a gap" {
  start
  run -2 inquest snapshot --profile --for 0 "$pid"
  run -2 inquest snapshot --trace shed "$pid"
  says "did you mean 'sched'"
  run -2 inquest snapshot --profile-rate 1000000 "$pid"
  bundle=$(inquest snapshot --for 50ms --probe no_such_function --probe records "$pid")
  has_gap 'probe no_such_function' 'no mapped file has that symbol'
  has_gap 'probe records' 'not a function'
  shows '.capture.core == "complete"'
  run -1 inquest stack --folded "$bundle"
}
