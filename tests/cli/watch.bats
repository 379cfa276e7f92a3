#!/usr/bin/env bats
# A condition on pressure writes a trigger into a cgroup, so those are in tests/guest/ alone.
load ../helpers

QUICK=('[recorder]' 'sample-every = 50ms' 'history = 200s')

# Starts watch, with its standard output in ./bundles and its messages in ./log, and sets `watcher`.
watching() {
  background inquest watch "$@" >bundles 2>log
  watcher=$pid
  eventually grep -q watching log
}

has_bundles() {
  [ "$(wc -l <bundles)" = "$1" ]
}

# Each jq expression must be true of the history that the running watch keeps of `target`.
history_holds() {
  inquest snapshot --for 0 --core none -o - "$target" 2>/dev/null | inquest show --json - |
    jq .history | holds "$@" >/dev/null
}

@test "a condition fires once, and the bundle has the values and the history before it" {
  configure "${QUICK[@]}"
  ulimit -Sn 500
  background subject ready=ready await=go fd-leak=30 wait
  eventually test -e ready
  watching --pid "$pid" --when 'threads > 50 or fds > 60 for 100ms' --count 1 --for 0 --max-pause 10m
  touch go
  wait "$watcher"
  bundle=$(cat bundles)
  shows '.kind == "trigger" and .capture.core == "complete"' \
    '.capture.trigger | .condition == "fds > 60 for 100ms" and .metric == "fds" and .value > 60 and .threshold == 60' \
    '.history | (.monotonic_ns | length) == (.series.fds | length) and .series.fds == (.series.fds | sort)' \
    '.history.monotonic_ns[0] < .capture.trigger.monotonic_ns' \
    '.history.summary.fds | .count >= 8 and .min < .mean and .mean < .max and .standard_deviation > 0'
  finds steady-growth '.findings[] | select(.id == "steady-growth") | .evidence | .metric == "fds" and .limit == 500'
  run -0 inquest show "$bundle"
  says '^TRIGGER' '^Trigger +fds > 60' 'fds +[▁▂▃▄▅▆▇]+█+ +n [0-9]+, min .*, mean .*, max .*, sd '
  inquest report -o - "$bundle" | grep -q '<polyline'
  inquest list | grep -q '(fds > 60 for 100ms)'
}

@test "the ring keeps only the newest samples, and a steady target has no growth" {
  configure '[recorder]' 'sample-every = 10ms' 'history = 200ms'
  start
  target=$pid
  watching --pid "$target"
  eventually history_holds '.monotonic_ns | length >= 20'
  snap "$target"
  newest=$(inquest show --json "$bundle" | jq -e '.history.monotonic_ns[-1]')
  eventually history_holds ".monotonic_ns[0] > $newest"
  snap "$target"
  shows '.history.monotonic_ns | length == 20 and . == sort'
  does_not_find steady-growth
}

@test "a condition fires again only after it has cleared, and after the cooldown" {
  for case in '0 2' '1h 1'; do
    read -r cooldown expected <<<"$case"
    rm -rf home high fall rise
    configure "${QUICK[@]}"
    background subject fds=50 ready=high await=fall close-fds=60 await=rise fds=50 wait
    target=$pid
    eventually test -e high
    watching --pid "$target" --when 'fds > 40' --cooldown "$cooldown" --for 0 --core none
    eventually has_bundles 1
    captured=$(inquest show --json "$(cat bundles)" | jq -e '.time.monotonic_ns + .capture.total_ms * 1e6')
    eventually history_holds "[.monotonic_ns[] | select(. > $captured)] | length >= 10"
    [ "$(grep -c 'fds > 40' log)" = 1 ]
    touch fall
    eventually history_holds '.series.fds[-1] < 40'
    touch rise
    eventually sh -c '[ "$(grep -c "fds > 40" log)" = 2 ]'
    eventually has_bundles "$expected"
    kill -9 "$target"
    wait "$watcher"
    grep -q 'the process has ended' log
  done
  grep -q 'not captured, because of cooldown' log
}

@test "captures are capped by the hour, and counted for Prometheus" {
  configure "${QUICK[@]}" '[store]' "metrics-file = $PWD/inquest.prom"
  start
  watching --pid "$pid" --when 'every 50ms' --max-per-hour 2 --for 0 --core stacks
  eventually grep -q 'reason="max-per-hour"} 1' inquest.prom
  has_bundles 2
  output=$(cat inquest.prom)
  says '^inquest_captures_total\{kind="trigger"\} 2$' '^inquest_hold_seconds_total [0-9.]*[1-9]' \
    "^inquest_store_bytes $(cat home/store/*.inquest | wc -c)$" '^# TYPE inquest_drops_total counter'
}

@test "a target that appears later is picked up, and its crash has the history" {
  name=svc$RANDOM$RANDOM
  cp "$BIN/subject" "$name"
  configure "${QUICK[@]}" '[watch late]' "name = $name" 'when = threads > 2' 'for = 0'
  watching
  bundle=crashed
  background inquest run -o "$bundle" -- "./$name" threads=2 await=go null
  eventually grep -q 'threads > 2' log
  eventually has_bundles 1
  touch go
  wait "$pid" || true
  shows '.kind == "crash" and .history.series.threads[-1] == 3'
}

@test "SIGHUP reloads the config without losing history, and a bad one is refused" {
  start
  target=$pid
  configure "${QUICK[@]}" '[watch one]' "pid = $target"
  watching
  configure '[watch one]' "pid = $target" 'when = cpu > lots'
  kill -HUP "$watcher"
  eventually grep -q 'inquest.conf:3: .*the old config stays' log
  configure "${QUICK[@]}"
  snap "$target"
  first=$(inquest show --json "$bundle" | jq '.history.monotonic_ns[0]')
  configure '[recorder]' 'sample-every = 1h' '[watch two]' "pid = $target" 'when = threads < 5' 'for = 0'
  kill -HUP "$watcher"
  eventually has_bundles 1
  bundle=$(cat bundles)
  shows '.capture.trigger.watch == "two"' ".history.monotonic_ns[0] == $first"
  kill "$watcher"
  wait "$watcher"
}

@test "killing watch harms nothing, and leaves no stale history" {
  configure "${QUICK[@]}"
  start
  target=$pid
  watching --pid "$target"
  eventually history_holds '.monotonic_ns | length > 0'
  kill -9 "$watcher"
  wait "$watcher" || true
  pid=$target
  runs_freely
  snap "$target"
  shows 'has("history") | not'
}

@test "a watch on memory neither stages the core nor clones the process" {
  start noise=32
  bundle=$(inquest watch --pid "$pid" --when 'memory > 20M' --count 1 --fork --max-pause 10m)
  shows '.capture | .method == "copy" and .staged == false and .core == "complete"'
}

@test "a thread that stays in state D fires the condition blocked" {
  configure "${QUICK[@]}"
  start stuck
  bundle=$(inquest watch --pid "$pid" --when 'blocked > 200ms' --count 1 --for 0)
  shows '.capture.trigger.value >= 0.2' 'any(.threads[]; .name == "stuck" and .state == "D")'
}

@test "on-capture gets the bundle and its label, with no shell; its failure loses nothing" {
  printf '#!/bin/sh\nprintf "%%s\\n" "$1" "$INQUEST_BUNDLE" "$INQUEST_LABEL" >%s/told\necho broken\nexit 3\n' "$PWD" >hook
  chmod +x hook
  configure '[capture]' "on-capture = $PWD/hook \$HOME"
  start 'name=$(reboot)'
  run -0 --separate-stderr inquest snapshot --for 0 "$pid"
  [ "$(head -n 2 told)" = "\$HOME"$'\n'"$output" ]
  inquest verify "$output"
  tail -n 1 told | holds '.program == "$(reboot)" and .kind == "snapshot"'
  output=$stderr says 'on-capture: it exited with status 3: broken'
}

@test "a wrong condition says what is wrong with it" {
  while IFS='|' read -r condition expected; do
    run -2 inquest watch --pid 1 --when "$condition"
    says "$expected"
  done <<'CASES'
cpu.throtled > 20%|did you mean 'cpu.throttled'
cpu > 20|is a percentage
fds > 80%|is not a percentage
fds > many|not a number
memory >= 1G|METRIC > VALUE
blocked > 5|unit
every|METRIC > VALUE
cpu > 5% for ever|for ever
CASES
  run -2 inquest watch
  run -2 inquest watch --when oom-kill
  run -1 inquest watch --pid 4194303
}
