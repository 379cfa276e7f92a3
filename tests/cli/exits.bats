#!/usr/bin/env bats
# Deaths that are no signal, and the command's standard error under "run".
load ../helpers
load runtimes

# Usage: dies STATUS COMMAND...
# Standard error is a pipe. Sets `bundle` to the only one that is written.
dies() {
  bundle=$PWD/exit.$RANDOM$RANDOM
  run "-$1" inquest run --core stacks -o "$bundle" -- "${@:2}"
  [ -s "$bundle" ] && [ ! -e "$bundle.2" ] && shows ".exit.status == $1"
}

# Usage: leaves_nothing STATUS COMMAND...
leaves_nothing() {
  run "-$1" inquest run -o nothing -- "${@:2}"
  [ ! -e nothing ]
}

# Usage: has_message TEST
has_message() {
  inquest show --json --data "$bundle" | holds ".exception.message | $1"
}

write_script() {
  printf '%s\n' 'import os' 'def total(cart):' '    return cart[os.environ["CANARY"]]' 'total({})' >shop.py
}

@test "Python's uncaught exception is captured from a pipe, a file and a terminal, once, and its message is private" {
  needs python3 script
  write_script
  dies 1 sh -c 'python3 shop.py; exit 1'
  finds uncaught-exception '.exception | .type == "KeyError" and .function == "total" and .line == 3 and .from_stderr'
  has_message "contains(\"$CANARY\")"
  keeps_private "$CANARY"
  print=$(label | jq -r .fingerprint)
  bundle=from-file
  inquest run -o "$bundle" -- python3 shop.py 2>log || true
  shows ".fingerprint == \"$print\""
  bundle=from-terminal
  script -qc "inquest run -o $bundle -- sh -c 'test -t 2 && python3 shop.py'" /dev/null </dev/null >seen || true
  shows ".fingerprint == \"$print\""
  grep -q $'^Traceback.*:\r$' seen
}

@test "an ordinary failure leaves nothing, nor does a traceback that is old, handled or another's" {
  needs python3
  write_script
  leaves_nothing 1 grep absent shop.py
  leaves_nothing 1 python3 -c 'import sys; sys.exit("no such file")'
  printf '%s\n' 'import sys, traceback' 'try: 1 / 0' 'except Exception: traceback.print_exc(); sys.exit(1)' >handled.py
  leaves_nothing 1 python3 handled.py
  python3 shop.py 2>log || true
  leaves_nothing 1 sh -c 'cat log >&2; exit 1'
  inquest run -o nothing -- python3 -c 'import os; os._exit(1)' 2>>log || true
  [ ! -e nothing ]
  run -1 inquest run --on-exit never -o nothing -- python3 shop.py
  [ ! -e nothing ]
}

@test "Java's uncaught exception has its last cause; a plain exit has nothing" {
  needs java javac
  printf '%s\n' 'class Shop { static int weigh(String s) { return Integer.parseInt(s); }' \
    'public static void main(String[] a) { if (a.length > 0) System.exit(1);' \
    'try { weigh("heavy"); } catch (Exception e) { throw new IllegalStateException("no order", e); } } }' >Shop.java
  javac Shop.java
  dies 1 java -Xmx32m Shop
  finds uncaught-exception '.exception | .type == "java.lang.NumberFormatException" and .function == "Shop.weigh" and .line == 1'
  leaves_nothing 1 java -Xmx32m Shop plain
}

@test "a JVM whose heap is full is said to be out of memory" {
  needs java javac
  echo 'class Hog { public static void main(String[] a) { var all = new byte[Integer.parseInt(a[0])]; } }' >Hog.java
  javac Hog.java
  dies 1 java -Xmx32m Hog 100000000
  finds out-of-memory
  dies 1 java -Xmx32m Hog -1
  does_not_find out-of-memory
}

@test "node's uncaught error has its place; a plain exit has nothing" {
  needs node
  printf '%s\n' 'function total(cart) {' '  return cart.items.length;' '}' 'setTimeout(() => total({}));' >shop.js
  dies 1 node shop.js
  finds uncaught-exception '.exception | .type == "TypeError" and .function == "total" and .line == 2'
  has_message 'test("^Cannot read properties of undefined")'
  leaves_nothing 1 node -e 'console.error(new Error("handled")); process.exit(1)'
}

@test "Go's panic has its goroutine; a usage error, with the same status, has nothing" {
  needs go
  printf '%s\n' 'package main' 'import "flag"' 'func main() { flag.Parse(); panic("no stock") }' >shop.go
  go build -o shop shop.go
  dies 2 ./shop
  finds panic '.findings[0].summary | test("main.main \\(shop.go:3\\)")'
  has_message '. == "no stock"'
  leaves_nothing 2 ./shop -no-such-flag
}

@test "Rust's panic has the place of the thread that began it; a plain exit has nothing" {
  needs rustc
  printf '%s\n' 'fn main() { if std::env::args().len() > 1 { std::process::exit(101) }' \
    'std::thread::spawn(|| panic!("no stock")).join()' '.unwrap() }' >shop.rs
  rustc shop.rs
  dies 101 ./shop
  finds panic '.exception | .file == "shop.rs" and .line == 2'
  has_message '. == "no stock"'
  leaves_nothing 101 ./shop plain
}

@test "a sanitizer's report names the error and the program's frame" {
  needs cc
  printf '%s\n' '#include <stdlib.h>' 'int main(int n, char **v) { char *p = malloc(2);' 'p[n] = 1; return 1; }' >shop.c
  cc -g -fsanitize=address -o shop shop.c
  export ASAN_OPTIONS=detect_leaks=0
  dies 1 ./shop past
  finds sanitizer-report '.findings[0].summary | test("heap-buffer-overflow in main \\(shop.c:3\\)")'
  leaves_nothing 1 ./shop
}

@test "--on-exit failure captures the command's own failure, in the thread that exits" {
  bundle=failed
  run -7 inquest run --on-exit failure -o "$bundle" -- subject threads=3 thread exit=7
  finds failed-exit '.exit.status == 7' '.threads[0].name == "worker"'
  run -0 inquest stack "$bundle"
  says ', exited$'
  run -0 inquest run --on-exit failure -o nothing -- sh -c 'grep absent /dev/null; true'
  [ ! -e nothing ]
  run -125 inquest run --on-exit sometimes -- true
  says 'crash, failure or never'
}

@test "--timeout takes a snapshot of the whole tree, ends it, and exits 124" {
  run -0 inquest run --timeout 1h -- true
  configure '[capture]' 'max-pause = 10m'
  run -124 inquest run --timeout 2s --incident CI-1 -- sh -c 'trap "" TERM; sleep 600 & echo $! >child; wait'
  inquest list --json | holds '[.[] | .program] == ["sh", "sleep"]' 'all(.incident == "CI-1")'
  eventually bash -c "! grep -s '^State:.[^Z]' /proc/$(cat child)/status"
}

@test "the command's output keeps its bytes and its order, and a closed pipe still ends it" {
  inquest run -- sh -c 'for n in $(seq 2000); do echo $n; echo $n >&2; done' 2>&1 | cmp - <(seq 2000 | sed p)
  head -c 5000000 /dev/urandom >noise
  inquest run -- sh -c 'cat noise >&2' 2>&1 >/dev/null | cmp - noise
  inquest run -- yes 2>&1 | head -n 1 >/dev/null
  [ "${PIPESTATUS[0]}" = 141 ]
}

@test "a connection on all three streams stays a socket" {
  needs python3
  python3 -c 'import socket, subprocess
ours, theirs = socket.socketpair()
subprocess.run("inquest run -- test -S /dev/stdout".split(), stdin=theirs, stdout=theirs, stderr=theirs, check=True)'
}

@test "a program that reads its keys from standard error gets them, and the terminal's modes come back" {
  needs script
  echo 'was=$(stty -g <&2); stty raw -echo <&2; touch raw; head -c 1 <&2 >key; stty "$was" <&2' >pager
  { eventually test -e raw; printf q; eventually test -s after; } |
    script -qc 'stty -g >before; inquest run -- sh pager; stty -g >after' /dev/null >/dev/null
  [ "$(cat key)" = q ]
  cmp before after
}

@test "show gives a full reader the last lines, and logs prints them all, as text" {
  make_keys full triage
  bundle=said
  run -134 inquest run -r full.pub --triage-reader triage.pub -o "$bundle" -- \
    sh -c 'seq 100 >&2; printf "last\twords\033[2J\n" >&2; kill -ABRT $$'
  run -0 inquest show -i full.key "$bundle"
  says '^Said +\| 97$' 'last.*words'
  run -0 inquest show -i triage.key "$bundle"
  never_says '^Said +\|'
  inquest logs -i full.key "$bundle" | cmp - <(seq 100; printf 'last\twords\\x1b[2J\n')
  run ! inquest logs -i triage.key "$bundle"
}
