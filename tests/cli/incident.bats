#!/usr/bin/env bats
# Several processes as one incident.
# shellcheck disable=SC2154 # waits.bash sets `other`
load ../helpers
load waits

snap_tree() {
  inquest snapshot --tree --for 300ms --max-pause 10m --core stacks "$@" "$pid" >paths
}

@test "a tree is one incident, which names the worker that differs and whom it waits for" {
  stage workers stuck
  snap_tree --incident INC-7
  [ "$(sort -u paths | wc -l)" = 5 ]
  inquest show --json --incident INC-7 | holds '.processes | length == 5' "[.differences[].pid] == [$other]" \
    '[.findings[].id] == ["lock-wait"]' '.findings[0].evidence.chain | length == 2 and (.[1].place | test("waits.py"))' \
    '[.processes[].interval | [.start_monotonic_ns, .start_monotonic_ns + .duration_ns]] | (map(.[0]) | max) < (map(.[1]) | min)'
  run -0 inquest show --incident INC-7
  says '^INCIDENT INC-7: 5 processes' "^Differs .*pid $other.*work .*3 others" "ledger.lock, held by .*$pid"
  inquest timeline --json --incident INC-7 | holds '[.events[].pid] | unique | length == 5'
  run -0 inquest report --incident INC-7 -o -
  says 'class="chain"'
  [ "$(grep -c '<details class="member" open>' <<<"$output")" = 2 ]
  [ "$(grep -c '<details class="member">' <<<"$output")" = 3 ]
}

@test "idle workers have no finding and no difference, and an incident gets an id if it has none" {
  stage workers free
  snap_tree 2>said
  id=$(inquest list --json | jq -r '[.[].incident] | unique | .[]')
  grep -qF -- "--incident $id'" said
  inquest show --json --incident "$id" | holds '.findings == []' '.differences == []' '.processes | length == 5'
}

@test "--all takes each process of a name, and pin and rm take a whole incident and no more" {
  cp "$BIN/subject" "twin$$"
  PROGRAM=./twin$$ start
  snap "$pid"
  PROGRAM=./twin$$ start
  inquest snapshot --all --for 0 --max-pause 10m --incident INC-8 "twin$$"
  inquest pin --incident INC-8
  inquest list --json | holds '[.[].pinned] == [false, true, true]'
  inquest unpin --incident INC-8
  inquest rm --incident INC-8
  inquest list --json | holds "[.[].path] == [\"$bundle\"]"
  run -1 inquest show --incident INC-8
  says 'no bundle .* belongs to the incident'
  run -2 inquest rm --incident INC-8 "$bundle"
  run -2 inquest snapshot --all "$pid"
  run -2 inquest snapshot --tree -o - "$pid"
  inquest snapshot --all --for 0 --max-pause 10m -o file "twin$$"
  [ -s file ] && [ -s file.2 ]
}

@test "a bundle that no key opens is left out of its incident, as a gap" {
  make_keys stranger
  start
  snap --incident INC-9 "$pid"
  snap --incident INC-9 -r stranger.pub "$pid"
  run -0 inquest show --incident INC-9
  says 'leaving out a bundle' '^Gaps .*1 could not be read'
}

@test "a report leads with the cause, and folds a thousand idle threads" {
  start threads=1000 locks=opposite
  snap --core stacks "$pid"
  inquest report -o page.html "$bundle"
  [ "$(grep -oE 'class="(finding|chain)"|<h2>Stacks|<details>|<h2>The process' page.html | uniq | head -n 5 | paste -s)" = \
    $'class="finding"\tclass="chain"\t<h2>Stacks\t<details>\t<h2>The process' ]
  sed '/<details>/,$d' page.html >open.html
  lacks idle_worker open.html
  grep -q idle_worker page.html
}
