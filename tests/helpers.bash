# What all bats files share. Run them with tests/run, which puts the programs on PATH.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and with the tests

bats_require_minimum_version 1.5.0
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
NOBODY=65534
# Before glibc 2.34, a static C++ program crashes in its threads without this.
ALL_OF_PTHREAD=-Wl,--whole-archive,-lpthread,--no-whole-archive

setup() {
  chmod a+x "$BATS_RUN_TMPDIR" "$(dirname "$BATS_TEST_TMPDIR")" "$BATS_TEST_TMPDIR"
  cd "$BATS_TEST_TMPDIR" || return
  export INQUEST_HOME=$PWD/home
  started=()
}

teardown() {
  [ ${#started[@]} = 0 ] || kill -9 "${started[@]}" 2>/dev/null || true
  [ ${#started[@]} = 0 ] || wait "${started[@]}" 2>/dev/null || true
  cd / && rm -rf "${BATS_TEST_TMPDIR:?}"/*
}

# Skips the test, because a check of this machine found something missing. CI must run every such
# test, so there the test fails.
machine_lacks() {
  [ "${CI:-}" = true ] || skip "$1"
  echo "CI may not skip this test: $1"
  return 1
}

needs() {
  local tool
  for tool; do
    command -v "$tool" >/dev/null || machine_lacks "$tool is not installed"
    case $tool in
      go) needs_version Go 1.19 "$(go version)" ;;
      node) needs_version node 20.0 "$(node --version)" ;;
      rclone) needs_version rclone 1.60 "$(rclone version)" ;;
    esac
  done
}

# Usage: needs_version NAME OLDEST TEXT
# The first version number in the text must be no older.
needs_version() {
  { echo "$2" && grep -oE '[0-9]+\.[0-9]+' <<<"$3" | sed -n 1p; } | sort -CV || machine_lacks "$1 is older than $2"
}

# For a compiler or runtime that "make deps" does not install. CI may skip these tests too.
needs_optional() {
  command -v "$1" >/dev/null || skip "$1 is not installed"
}

needs_root() {
  [ "$(id -u)" = 0 ] || machine_lacks 'the test needs root'
}

needs_plain_build() {
  [ -z "${SANITIZED:-}" ] || skip "$1"
}

# Makes a folder that an ordinary user owns, and sets `as_user` to the words that become that user.
with_user() {
  mkdir user
  as_user=()
  [ "$(id -u)" = 0 ] || return 0
  chown "$NOBODY:$NOBODY" user
  as_user=(setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups)
}

# Repeats a command until it succeeds. The time limit is only there to end a hang.
eventually() {
  local deadline=$((SECONDS + ${PATIENCE_S:-180}))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || { echo "it never came true: $*"; return 1; }
    sleep 0.02
  done
}

# Starts a command, which ends with the test, and sets `pid`.
background() {
  "$@" 3>&- &
  pid=$!
  started+=("$pid")
}

# Starts the subject (or $PROGRAM) with these steps, and waits until it has taken them and sleeps.
start() {
  local ready=$PWD/marks/$RANDOM$RANDOM
  [ -d marks ] || mkdir -m 777 marks
  background "${PROGRAM:-subject}" "$@" "ready=$ready" wait
  eventually test -s "$ready"
  eventually grep -q '^State:.S' "/proc/$pid/task/$(cat "$ready")/status"
}

# Takes a snapshot, and sets `bundle`. A slow machine must not run into the default max-pause.
snap() {
  bundle=$(inquest snapshot --for 0 --max-pause 10m "$@")
}

# Runs a command that must crash, and sets `bundle`.
crash() {
  local status=0
  bundle=$PWD/crash.$RANDOM$RANDOM.inquest
  inquest run -o "$bundle" -- "$@" || status=$?
  [ "$status" -gt 128 ] && [ -s "$bundle" ]
}

configure() {
  mkdir -p "$INQUEST_HOME"
  printf '%s\n' "$@" >"$INQUEST_HOME/inquest.conf"
}

# Makes NAME.key, and NAME.pub with its public key, for each NAME.
make_keys() {
  local name
  for name; do inquest keygen -o "$name.key" >"$name.pub" 2>/dev/null; done
}

# Each jq expression must be true of the JSON on standard input.
holds() {
  local json test
  json=$(cat)
  [ -n "$json" ] || { echo "there is no JSON"; return 1; }
  for test; do
    jq -e "$test" <<<"$json" >/dev/null && continue
    echo "not true: $test"
    jq -c 'if type == "object" and has("capture") then {capture, signal, gaps, findings} else . end' \
      <<<"$json" | head -c 3000
    return 1
  done
}

# Each jq expression must be true of the evidence in `bundle`.
shows() {
  inquest show --json "$bundle" >"$BATS_TEST_TMPDIR/shown.json"
  holds "$@" <"$BATS_TEST_TMPDIR/shown.json"
}

finds() {
  shows "[.findings[].id] | index(\"$1\")" "${@:2}"
}

does_not_find() {
  shows "[.findings[].id] | index(\"$1\") | not"
}

has_gap() {
  shows "any(.gaps[]; .what == \"$1\" and (.why | test(\"$2\")))"
}

label() {
  tar -xOf "$bundle" label.json
}

# Runs each gdb command on `bundle`, and sets `output`.
in_gdb() {
  local command commands=()
  for command; do commands+=(-ex "$command"); done
  run -0 inquest debug "$bundle" -- -batch "${commands[@]}"
}

# `output` matches each of these patterns.
says() {
  local pattern
  for pattern; do
    grep -qE -- "$pattern" <<<"$output" || { echo "missing: $pattern"; return 1; }
  done
}

# `output` is not empty, and matches none of these patterns.
never_says() {
  local pattern status
  [ -n "$output" ] || { echo 'there is no output to search'; return 1; }
  for pattern; do
    status=0
    grep -aE -- "$pattern" <<<"$output" || status=$?
    [ "$status" = 1 ] || { echo "unwanted: $pattern"; return 1; }
  done
}

# Usage: lacks TEXT PATH...
# None of the files, and nothing beneath the folders, holds the text. An empty file is an error.
lacks() {
  local path status=0
  for path in "${@:2}"; do
    [ -s "$path" ] || { echo "there is nothing to search in $path"; return 1; }
  done
  grep -rlaF -- "$1" "${@:2}" || status=$?
  [ "$status" = 1 ]
}

# Usage: plaintext_of PART [KEY]
# Prints the tar of that part of `bundle`, with stock tools alone.
plaintext_of() (
  set -o pipefail
  tar -xOf "$bundle" "$1.tar.zst.age" | age -d -i "${2:-$INQUEST_HOME/identity}" | zstd -dq
)

# The process `pid` is alive, and none of its threads is traced or stopped.
runs_freely() {
  grep -q '^TracerPid:.0$' "/proc/$pid/status" &&
    ! grep -qsE '^(State:.[TtZ]|TracerPid:.[^0])' "/proc/$pid"/task/*/status
}

# The findings that come from the state of the whole machine, and not from the test's subject.
MACHINE_FINDINGS='["cpu-throttled", "io-pressure", "memory-pressure", "near-memory-limit", "pid-limit"]'

# Prints how many clock ticks of CPU time a process has used.
cpu_ticks() {
  sed 's/.*) //' "/proc/$1/stat" | awk '{ print $12 + $13 }'
}

has_cpu_ticks() {
  [ "$(cpu_ticks "$1")" -ge "$2" ]
}

# Usage: await_cpu_ticks PID COUNT
await_cpu_ticks() {
  eventually has_cpu_ticks "$1" $(($(cpu_ticks "$1") + $2))
}

# Usage: stall_snapshot OPTION...
# Starts a snapshot of `pid` that stops itself with SIGSTOP when it has written 1 MiB of the core,
# and sets `capture` to its PID. The target must hold far more than that of noise. The stopped
# snapshot may hold the store's lock.
stall_snapshot() {
  local target=$pid
  background env FAULT=stall:1 FAULT_CALLS=calls \
    inquest-faulty snapshot --for 0 --staging 0 "$@" "$target" 2>log
  capture=$pid pid=$target
  eventually is_stopped_or_gone "$capture"
}

is_stopped_or_gone() {
  ! grep -qs '^State:.[^TZ]' "/proc/$1/status"
}

is_in_ptrace_stop() {
  grep -q '^State:.t' "/proc/$1/status"
}

# Keeps a snapshot of `pid` stalled until max-pause has released the target. Sets `bundle`, and
# `max_pause_s` to the first limit that was long enough for this machine to reach the core.
outlast_max_pause() {
  local was_held
  for max_pause_s in 1 4 16 64; do
    bundle=$PWD/late.$max_pause_s
    stall_snapshot --max-pause "${max_pause_s}s" -o "$bundle"
    was_held=$(is_in_ptrace_stop "$pid" && echo yes) || true
    eventually runs_freely
    kill -CONT "$capture" 2>/dev/null || true
    wait "$capture"
    [ -z "$was_held" ] || return 0
  done
  echo 'the snapshot never stalled during the pause'
  return 1
}

# Asks the kernel, and not inquest, whether this user may sample a process of their own.
needs_perf() {
  local refusal
  refusal=$(python3 -B "$TESTS/cli/perf_check.py") || machine_lacks "${refusal:-perf_check.py failed}"
}

# Usage: profile SAMPLES MILLISECONDS OPTION...
# Profiles `pid` and sets `bundle`. A busy machine gives the subject less CPU time and so fewer
# samples; the interval is then doubled until there are enough, and none was lost.
profile() {
  local times enough=".profile | .samples >= $1 and .lost == 0"
  for times in 1 2 4 8 16; do
    bundle=$(inquest snapshot --profile --core stacks --for "$(($2 * times))ms" "${@:3}" "$pid")
    shows '.profile.rate_hz'
    if shows "$enough" >/dev/null; then return 0; fi
  done
  shows "$enough"
}

# Usage: has_released_keys NAME FILE
# The JSON documents in the file have, among them, each key that cli/released.txt lists for NAME.
has_released_keys() {
  awk -v name="$1" '$1 == "json" && $2 == name { for (i = 4; i <= NF; i++) print $3, $i }' \
    "$TESTS/cli/released.txt" | sort -u >released.keys
  jq -r -f "$TESTS/keys.jq" "$2" | sort -u >present.keys
  [ -s released.keys ]
  comm -23 released.keys present.keys >missing.keys
  [ ! -s missing.keys ] || { sed "s|^|$1 lacks: |" missing.keys; return 1; }
}
