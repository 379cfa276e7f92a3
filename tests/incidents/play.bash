# What the plays share. A play stages its incident in an empty folder, and leaves out.inquest there.
# It exits 77 if a runtime is missing, and 1 if the incident could not be staged.
set -eu
export CGO_ENABLED=0 GOTOOLCHAIN=local PYTHONDONTWRITEBYTECODE=1 PATH=/usr/bin:$PATH
unset GOTRACEBACK RUST_BACKTRACE JAVA_TOOL_OPTIONS NODE_OPTIONS
started=()

# The sources are copied, so that the incident's name is in no path that inquest prints.
find "$HERE" -iname 'app.*' -exec cp {} . ';'

family_of() {
  local child
  echo "$1"
  for child in $(pgrep -P "$1"); do family_of "$child"; done
}

end_all() {
  local each
  for each in "${started[@]}"; do
    [ "$(ps -o ppid= -p "$each" | tr -d ' ')" != $$ ] || family_of "$each" | xargs kill -KILL || true
  done 2>/dev/null
}
trap end_all EXIT

die() {
  echo "play: $*" >&2
  exit 1
}

need() {
  local tool
  for tool; do command -v "$tool" >/dev/null || { echo "play: $tool is not installed" >&2; exit 77; }; done
}

# shellcheck disable=SC2120 # few plays have flags
build_cxx() { need g++; g++ -O2 -g -pthread "$@" -o app app.cpp; }
build_rust() { need rustc; rustc --edition 2021 -C opt-level=2 -g -o app app.rs; }
build_go() { need go; go build -o app app.go; }
build_java() { need javac; javac App.java; }

# Usage: start LOG COMMAND...
# Sets `pid`.
start() {
  "${@:2}" >"$1" 2>&1 </dev/null &
  pid=$!
  started+=("$pid")
}

await() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    [ "$SECONDS" -lt "$deadline" ] || die "it never came true: $*"
    sleep 0.05
  done
}

said() { await grep -Eq "$2" "$1"; }

port_in() {
  said "$1" 'port [0-9]+'
  sed -nE 's/.*port ([0-9]+).*/\1/p' "$1"
}

# Usage: serve NAME MANNER
# Starts peer.py, and sets `port`.
serve() {
  start peer.log python3 "$HERE/../peer.py" "$@"
  # shellcheck disable=SC2034 # it is for the play
  port=$(port_in peer.log)
}

# Usage: load PORT REQUESTS-A-SECOND
load() {
  start load.log python3 -uc 'import http.client, itertools, sys, time
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
for n in itertools.count():
    connection.request("GET", "/")
    connection.getresponse().read()
    print("flowing" if n == 40 else "", end="")
    time.sleep(1 / int(sys.argv[2]))' "$@"
  said load.log flowing
}

snap() { inquest snapshot "$1" -o out.inquest >/dev/null; }

# Usage: crash STATUS COMMAND...
crash() {
  local status=0
  start app.log inquest run -o out.inquest -- "${@:2}"
  wait "$pid" || status=$?
  [ "$status" = "$1" ] || die "it ended with $status, and not $1"
}
