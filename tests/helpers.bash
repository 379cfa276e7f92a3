# What all bats files share. Run them with tests/run, which puts the programs on PATH.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and with the tests

bats_require_minimum_version 1.5.0
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
NOBODY=65534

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
  for tool; do command -v "$tool" >/dev/null || machine_lacks "$tool is not installed"; done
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

eventually() {
  local _
  for _ in $(seq 1500); do
    if "$@"; then return 0; fi
    sleep 0.02
  done
  echo "it never came true: $*"
  return 1
}

# Starts a command, which ends with the test, and sets `pid`.
background() {
  "$@" 3>&- &
  pid=$!
  started+=("$pid")
}

# Starts the subject (or $PROGRAM) with these steps, and waits until it has taken them.
start() {
  local ready=$PWD/marks/$RANDOM$RANDOM
  [ -d marks ] || mkdir -m 777 marks
  background "${PROGRAM:-subject}" "$@" "ready=$ready" wait
  eventually test -e "$ready"
}

# These set `bundle`.
snap() {
  bundle=$(inquest snapshot --for 0 "$@")
}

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

# Likewise, of the evidence of `bundle`.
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

# `output` has each of these patterns; or none of them.
says() {
  local pattern
  for pattern; do
    grep -qE -- "$pattern" <<<"$output" || { echo "missing: $pattern"; return 1; }
  done
}

never_says() {
  local pattern
  for pattern; do
    ! grep -aE -- "$pattern" <<<"$output" || { echo "unwanted: $pattern"; return 1; }
  done
}

# Neither the files nor anything beneath the folders hold the text.
lacks() {
  local status=0
  grep -rlaF -- "$1" "${@:2}" || status=$?
  [ "$status" = 1 ]
}

# Prints a part's tar, with stock tools alone.
plaintext_of() {
  tar -xOf "$bundle" "$1.tar.zst.age" | age -d -i "${2:-$INQUEST_HOME/identity}" | zstd -dq
}

is_sleeping() {
  grep -q '^TracerPid:.0$' "/proc/$pid/status" &&
    ! grep -q '^State:.[TtZ]' "/proc/$pid"/task/*/status
}
