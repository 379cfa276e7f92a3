#!/usr/bin/env bats
# What has been released stays. released.txt lists it, and tests/released/*.json has what the
# released program read from each fixture.
load ../helpers

# Writes the lines of that kind from released.txt to ./released, without their first word.
released() {
  sed -n "s/^$1 //p" "$TESTS/cli/released.txt" >released
  [ -s released ]
}

# Usage: collect NAME ARGUMENT...
# Adds the output of inquest with these arguments to NAME.json.
collect() {
  inquest "${@:2}" >>"$1.json"
}

have_released_keys() {
  local name
  for name; do has_released_keys "$name" "$name.json"; done
}

@test "each released command and flag is still there, and takes a value if it did" {
  released command
  while read -r command flags; do
    run -0 inquest "$command" --help
    help=$output
    for flag in $flags; do
      words=("${flag%=}") after='  '
      [ "$flag" = "${flag%=}" ] || words+=(1) after=' [^ ]'
      output=$help says "^ +(-., )?${flag%=}(, --[-a-z]+)?$after"
      # These two change the machine, so only their help is read.
      [[ $command != *install ]] || continue
      # Options are parsed in order, so the first unknown one is named.
      run inquest "$command" "${words[@]}" --first-unknown --second-unknown </dev/null
      says 'no option --first-unknown'
    done
  done <released
  run -0 inquest --version
  says '^inquest [0-9]'
}

@test "each released config key and value is still accepted in its section" {
  released config
  mkdir home
  make_keys home/team
  while read -r section line; do
    case $section in
      rule) configure '[rule released]' 'uid = 0' "$line" ;;
      watch) configure '[watch released]' 'name = released' "$line" ;;
      *) configure "[$section]" "$line" ;;
    esac
    run -0 inquest prune || { echo "[$section] $line"; false; }
  done <released
  configure '[store]' 'never-released = 1'
  run -2 inquest prune
}

@test "each released exit status still means the same" {
  released exit
  make_keys stranger
  crash subject null
  mv "$bundle" bundle
  inquest open ./bundle --core-only -o core
  while read -r expected command; do
    run "-$expected" bash -c "$command" </dev/null || { echo "$command"; false; }
  done <released
}

@test "each released value of each fixture is still shown" {
  install -m 600 "$TESTS/fixtures/identity" identity
  for bundle in "$TESTS"/fixtures/*.inquest; do
    values=$TESTS/released/$(basename "$bundle" .inquest).json
    inquest show --json -i identity "$bundle" >shown.json
    # An object may gain keys, and findings may be added. All else is as it was.
    run -0 jq -c --slurpfile shown shown.json '
      def by_id: .findings |= (map({key: .id, value: .}) | from_entries);
      def outline: if type == "object" then "object" elif type == "array" then ["array", length] else . end;
      ($shown[0] | by_id) as $now | by_id | . as $released | paths
      | select(. as $path | ($released | getpath($path) | outline) != ($now | try getpath($path) catch null | outline)
        or ($path[-1] as $key | $now | getpath($path[:-1]) | has($key) | not))' "$values"
    [ -z "$output" ]
    holds '.threads[0].frames[0].pc' <"$values"
  done
}

@test "show --json and stack --json still have each released key, for crashes" {
  echo 0123456789abcdef >text
  configure '[capture]' 'attach = echo attached' '[rule all]' "uid = $(id -u)" 'core = full'
  cp "$BIN/subject" service && cp service twin
  dwz -m "$PWD/shared.debug" service twin
  objcopy --only-keep-debug service service.debug
  objcopy --strip-all --add-gnu-debuglink=service.debug service
  g++ -g -O1 -o throw "$TESTS/subjects/others/throw.cpp"
  for command in './service threads=1 listen null' ./throw \
    'subject '{assert,recurse,read-only,null-call,smash=text,'reraise null','reraise null-call'}; do
    # shellcheck disable=SC2086
    run inquest run --reason why --incident INC-1 -- $command
    collect crashes show --json
    collect stack stack --json
  done
  background inquest run -- subject ready=ready wait
  eventually test -e ready
  kill -ABRT "$(pgrep --oldest -P "$pid")"
  wait "$pid" || true
  collect crashes show --json
  inquest open "$(inquest list -1 --json | jq -er '.[0].path')" --core-only -o core
  truncate -s -100000 core
  collect crashes show --json "$(inquest import core)"
  collect crashes show --json "$(inquest crash P=4194303 u="$(id -u)" g=0 s=11 d=1 <core)"
  have_released_keys crashes stack
}

@test "show, diff and timeline --json still have each released key, for snapshots" {
  ulimit -Sn 128
  cp "$BIN/plugin.so" .
  background subject locks=opposite listen plugin=./plugin.so ready=few await=go fds=115 zeros=4 ready=many wait
  eventually test -e few
  snap "$pid"
  first=$bundle
  touch go
  eventually test -e many
  bundle=$(inquest snapshot --for 100ms --max-pause 10m "$pid")
  collect snapshots show --json "$bundle"
  collect diff diff --json "$first" "$bundle"
  collect timeline timeline --json "$first" "$bundle"
  kill -STOP "$pid"
  eventually grep -q '^State:.T' "/proc/$pid/status"
  snap "$pid"
  collect snapshots show --json "$bundle"
  cp --remove-destination "$BIN/plugin-2.so" plugin.so
  start plugin=./plugin.so
  snap "$pid"
  collect diff diff --json "$first" "$bundle"
  background inquest run -- subject ready=traced wait
  eventually test -s traced
  started+=("$(cat traced)")
  snap "$(cat traced)"
  collect snapshots show --json "$bundle"
  have_released_keys snapshots diff timeline
}

@test "show --json and stack --folded --json still have each released key, for a profile" {
  needs_perf
  start split
  profile 20 500
  collect profile show --json "$bundle"
  have_released_keys profile
  inquest stack --folded --json "$bundle" | holds 'to_entries | any(.key | endswith(";split_time;seventy")) and all(.value > 0)'
}

@test "list, verify, ship, prune and doctor --json still have each released key" {
  needs rclone
  make_keys team
  configure '[readers]' "escrow = $PWD/team.pub" "full = $PWD/team.pub" '[rule all]' "uid = $(id -u)" 'core = stacks'
  run -139 inquest run --incident INC-1 -- subject null
  run -139 inquest run -- subject core-limit=0 null
  start
  bundle=$(inquest watch --pid "$pid" --when 'threads < 5' --count 1 --for 0 --max-pause 10m)
  collect doctor-process doctor --json "$pid"
  inquest doctor --json >doctor.json || [ "$?" = 1 ]
  inquest share -i team.key -r team.pub --parts triage --reason why -o shared "$bundle"
  collect verify verify --json "$bundle"
  collect verify verify --json ./shared
  collect ship ship --json --to ./remote
  collect list-remote list --json --from ./remote
  collect list-group list --json --group --from ./remote
  collect list-group list --json --group
  inquest open -i team.key "$bundle" --core-only -o core
  collect list list --json
  truncate -s 5000 "$bundle"
  mkfifo pipe
  background sh -c 'exec >pipe; head -c -100 core; exec sleep 600'
  background sh -c 'exec inquest import - <pipe'
  eventually sh -c 'inquest list --json | jq -e "any(.in_progress and .disk_bytes > 0)"' >/dev/null
  collect list list --json
  configure '[store]' 'keep = 0s'
  collect prune prune --json --dry-run
  have_released_keys list list-remote list-group verify ship prune doctor doctor-process
}
