#!/usr/bin/env bats
load ../helpers

@test "a snapshot has the identity, threads, descriptors and modules, and the process lives on" {
  start threads=2 listen fds=3
  bundle=$(inquest snapshot --for 100ms --reason slow --incident INC-1 "$pid")
  runs_freely
  shows ".process.pid == $pid and .kind == \"snapshot\"" \
    '.time | (.wall | test("T.*\\.[0-9]{9}Z$")) and .monotonic_ns > 0 and .boottime_ns > 0' \
    '.host | has("hostname") and has("boot_id") and has("kernel") and has("arch")' \
    ".process.namespaces.mnt == $(stat -Lc %i "/proc/$pid/ns/mnt")" \
    '.process | .start_ticks > 0 and .limits.open_files.soft > 0 and (.env | has("PATH"))' \
    'any(.process.fds[]; .state == "listen" and (.local | startswith("127.0.0.1:")))' \
    'all(.threads[]; .state == "S" and .syscall == "pause" and .stack_complete)' \
    '.interval | .duration_ns >= 100000000 and (.threads | length) == 3' \
    '.capture | .method == "copy" and .held_ms > 0 and .reason == "slow"' \
    ".modules[0].blake2b == \"$(b2sum -l 256 <"$BIN/subject" | cut -c-64)\"" \
    ".modules[0].build_id == \"$(readelf -n "$BIN/subject" | awk '/Build ID/ { print $3 }')\""
  inquest list --incident INC-1 --json | holds 'length == 1'
}

@test "gdb, lldb and eu-stack accept a snapshot's core" {
  needs lldb eu-stack
  start threads=2 "plugin=$BIN/plugin.so"
  snap "$pid"
  in_gdb 'thread apply all bt'
  says 'plugin_inner .* at .*plugin.c:[0-9]+' 'idle_worker .* at .*threads.c'
  never_says '\?\?' 'warning: (Section|exec file|Could not load)'
  run -0 inquest debug --debugger lldb "$bundle" -- -b -o 'bt all'
  says 'plugin_inner.* at plugin.c' idle_worker
  inquest open "$bundle" opened
  run -0 eu-stack --core opened/core --debuginfo-path="$PWD/opened/sysroot/usr/lib/debug"
  says plugin_inner idle_worker
}

@test "the core has every thread's general and vector registers" {
  start hold-registers
  for mode in --core=full --fork; do
    snap "$mode" "$pid"
    in_gdb 'thread 2' 'p/x $r9' 'p/x $xmm7.v2_int64[0]' 'p/x $mxcsr'
    says '^\$1 = 0x1234567890abcdef' '^\$2 = 0x1234567890abcdef' '^\$3 = 0x1f[8a]0'
    grep -qw avx2 /proc/cpuinfo || continue
    in_gdb 'thread 2' 'p/x $ymm7.v4_int64[3]'
    says '= 0x1234567890abcdef'
  done
}

# Usage: snapshot_servers FOLDER [PREFIX]...
# PREFIX is the words that run each command as another user.
snapshot_servers() {
  needs redis-server redis-cli python3
  local home=$1/home
  background "${@:2}" redis-server --port 0 --unixsocket "$1/redis" --save '' --dir "$1" >/dev/null
  eventually redis-cli -s "$1/redis" set key value
  run -0 "${@:2}" env INQUEST_HOME="$home" inquest snapshot --for 0 --max-pause 10m --require-core "$pid"
  [ "$(redis-cli -s "$1/redis" get key)" = value ]
  run -0 "${@:2}" env INQUEST_HOME="$home" inquest debug -- -batch -ex 'thread apply all bt'
  says 'in aeMain' 'in bioProcessBackgroundJobs'

  background "${@:2}" python3 -u -m http.server -b 127.0.0.1 -d "$1" 0 >python.log 2>&1
  eventually grep -q port python.log
  run -0 "${@:2}" env INQUEST_HOME="$home" inquest snapshot --for 0 --max-pause 10m --require-core "$pid"
  curl -fsS --noproxy '*' "$(grep -o 'http://[0-9.:]*' python.log)" | grep -q redis
  run -0 "${@:2}" env INQUEST_HOME="$home" inquest debug -- -batch -ex bt
  says 'in _PyEval_EvalFrameDefault' 'in Py_BytesMain'
  "${@:2}" env INQUEST_HOME="$home" inquest show --json |
    holds 'all(.modules[]; .build_id and (.stored or .path == "[vdso]"))' '.process.namespaces.pid'
}

@test "redis-server and python3 are captured by root, and go on answering" {
  needs_root
  snapshot_servers "$PWD"
}

@test "redis-server and python3 are captured by their own user, and go on answering" {
  with_user
  snapshot_servers "$PWD/user" "${as_user[@]}"
}

@test "a process is found by name or path, and an ambiguous name lists the candidates" {
  name=svc$RANDOM$RANDOM
  cp "$BIN/subject" "$name"
  PROGRAM=./$name start
  snap "$name"
  shows ".process.pid == $pid"
  snap "./$name"
  first=$pid
  PROGRAM=./$name start
  run -2 inquest snapshot "$name"
  says "$first .*$name" "$pid .*$name"
}

@test "a missing process gets one message, and leaves nothing behind" {
  for target in 4194303 99999999999 no-such-program --unit=no-such-unit --container=0123456789ab; do
    run -1 inquest snapshot -o out "$target"
    [ "${#lines[@]}" = 1 ]
    says 'no process'
  done
  [ ! -e home ]
  [ ! -e out ]
}

@test "a denied ptrace names its cause, and leaves nothing behind" {
  needs_root
  with_user
  export INQUEST_HOME=$PWD/user/home
  start
  run -1 "${as_user[@]}" inquest snapshot "$pid"
  says "it runs with uid 0 and we with uid $NOBODY"
  start "user=$NOBODY" dumpable=0
  run -1 "${as_user[@]}" inquest snapshot "$pid"
  says 'not dumpable.*CAP_SYS_PTRACE'
  run -1 setpriv --bounding-set -sys_ptrace inquest snapshot "$pid"
  says 'lack the capability CAP_SYS_PTRACE'
  [ "${#lines[@]}" = 1 ]
  [ ! -e user/home ]
}

@test "a binary that was deleted or upgraded is stored as it was running" {
  needs_root
  cp "$BIN/subject" "$BIN/plugin.so" .
  PROGRAM=./subject start plugin=./plugin.so
  rm subject plugin.so
  cp "$BIN/plugin-2.so" plugin.so
  snap "$pid"
  inquest open "$bundle" opened
  cmp "opened/sysroot$PWD/plugin.so" "$BIN/plugin.so"
  cmp "opened/sysroot$PWD/subject" "$BIN/subject"
  finds binary-replaced .process.exe_deleted
  in_gdb bt
  says 'plugin_inner .* at .*plugin.c'
}

@test "an ordinary user never gets the replacement in place of the library that runs" {
  with_user
  cp "$BIN/plugin.so" user/
  background "${as_user[@]}" subject "plugin=$PWD/user/plugin.so" ready=user/ready wait
  eventually test -e user/ready
  cp --remove-destination "$BIN/plugin-2.so" user/plugin.so
  run -0 "${as_user[@]}" env INQUEST_HOME="$PWD/user/home" inquest snapshot --for 0 "$pid"
  says 'plugin.so: it was deleted'
}

@test "debug files beside a binary are kept, if they match it" {
  needs dwz
  cp "$BIN/subject" service && cp "$BIN/subject" twin
  dwz -m "$PWD/shared.debug" service twin
  objcopy --only-keep-debug service service.debug
  objcopy --strip-all --add-gnu-debuglink=service.debug service
  crash ./service null
  rm shared.debug service.debug
  shows '.modules[0] | .debug_file and .shared_debug_file' '.threads[0].frames[0].line > 0'
  in_gdb bt
  says 'follow_null .* at .*faults.c'
  objcopy --only-keep-debug "$BIN/plugin.so" service.debug
  crash ./service null
  has_gap 'debug file' 'does not match'
}

@test "a library in a memfd goes in the memory part, not the binaries part" {
  needs_root
  start "memfd-plugin=$BIN/plugin.so"
  snap "$pid"
  shows 'any(.modules[]; .path == "/memfd:plugin" and .part == "memory")'
  plaintext_of binaries >binaries.tar
  lacks plugin_inner binaries.tar
  in_gdb bt
  says plugin_inner
}

@test "MADV_DONTDUMP and coredump_filter are honoured by snapshot, --fork and run" {
  echo "hidden-$RANDOM-$RANDOM" >text
  for steps in undumped=text 'filter=0x31 shared=text'; do
    read -ra words <<<"$steps"
    start "${words[@]}"
    for capture in "snap $pid" "snap --fork $pid" "crash subject $steps null"; do
      $capture
      plaintext_of memory >memory.tar
      lacks "$(cat text)" memory.tar
    done
  done
  start shared=text
  snap "$pid"
  plaintext_of memory | grep -qaF "$(cat text)"
}

@test "reserved memory costs nothing, and the process does not grow" {
  start reserve=1048576 reserve-shared=4096
  before=$(grep -E '^(VmPTE|RssShmem)' "/proc/$pid/status")
  snap "$pid"
  shows '.capture | .core == "complete" and .page_bytes < 4000000'
  [ "$(grep -E '^(VmPTE|RssShmem)' "/proc/$pid/status")" = "$before" ]
  inquest open "$bundle" --core-only -o core
  [ "$(stat -c %s core)" -gt $((1 << 40)) ]
  [ "$(du -k core | cut -f1)" -lt 8000 ]
  in_gdb 'p/x *last_word'
  says 0x1122334455667788
}

@test "a heap with a hole after each page costs no more memory than its pages" {
  start fragments=1100
  snap "$pid"
  shows '.capture | .core == "complete" and .page_bytes < 1110 * 1048576'
  in_gdb 'p fragments[0]' 'p fragments[512]' 'p fragments[1024 * (1100 * 256 - 1)]'
  says '^\$1 = 1$' '^\$2 = 0$' '^\$3 = 281600$'
}

@test "a core past 4 GiB is exact, also through a slow sink" {
  start noise=8 reserve=4200
  inquest snapshot --for 0 --max-pause 10m --staging 0 -o - "$pid" | { sleep 0.5; cat; } >b.inquest
  bundle=b.inquest
  in_gdb 'p/x *last_word' 'p/x noise' 'dump memory dumped noise noise+8388608'
  says 0x1122334455667788
  address=$(sed -n 's/^\$2 = //p' <<<"$output")
  dd "if=/proc/$pid/mem" bs=4096 skip=$((address / 4096)) count=2048 status=none | cmp - dumped
}

@test "staged and streamed cores are the same" {
  start heap=16 "variety=$PWD"
  snap --staging 0 "$pid"
  shows '.capture.staged == false'
  inquest open "$bundle" --core-only -o streamed
  snap "$pid"
  inquest open "$bundle" --core-only -o - >staged
  # A thread's rseq area holds the CPU that it last ran on, which may differ.
  [ "$(cmp -l streamed staged | wc -l)" -le 4 ]
  [ "$(stat -c %s streamed)" = "$(stat -c %s staged)" ]
}

has_stacks_only() {
  shows '.capture.core == "stacks"'
  label | holds '.parts.memory.size < 1000000'
  in_gdb 'thread apply all bt'
  [ "$(grep -c 'in idle_worker' <<<"$output")" = 3 ]
  runs_freely
}

@test "past max-pause the core has stacks only, and says why" {
  start noise=64 threads=3
  outlast_max_pause
  output=$(cat log) says 'only the stacks are kept.*--fork.*--max-pause'
  has_stacks_only
}

@test "a core that cannot be written within max-pause is given up before the pause" {
  start zeros=1024
  run -0 inquest snapshot --for 0 --max-pause 1ms --staging 0 "$pid"
  says 'could not be compressed in time.*--fork.*--max-pause'
  eventually runs_freely
}

@test "past max-core the core has stacks only, and no heap is copied" {
  start zeros=512 threads=3
  configure '[capture]' 'max-core = 100M'
  snap "$pid"
  has_gap core max-core
  shows '.capture | has("page_bytes") or has("staged") | not'
  has_stacks_only
}

@test "another tracer is named, and all that needs no ptrace is collected" {
  background inquest run -- subject threads=1 ready=ready wait
  eventually test -e ready
  command=$(pgrep -P "$pid" -x subject) tracer=$(pgrep -P "$pid" -x inquest-run)
  started+=("$command")
  snap "$command"
  has_gap core "traced by inquest-run .pid $tracer"
  shows '.capture.core == "none"' '.threads | length == 2' '.modules[0].stored'
}

@test "three snapshots of one process at the same time all succeed" {
  start heap=32 threads=8
  inquest keygen
  for n in 1 2 3; do
    inquest snapshot --for 0 --max-pause 10m --require-core -o "$n" "$pid" &
    others+=($!)
  done
  for other in "${others[@]}"; do wait "$other"; done
  runs_freely
}

@test "threads that start, exit, exec or cannot be stopped cause no hang" {
  start churn=3
  for _ in 1 2 3 4 5; do snap --require-core "$pid"; done
  start stuck
  snap "$pid"
  has_gap threads 'could not be stopped'
  runs_freely
  background subject exec-loop
  for _ in 1 2 3 4 5; do
    run inquest snapshot --for 0 "$pid"
    [ "$status" = 0 ] || says 'kept changing'
  done
  eventually runs_freely
}

@test "a process that was stopped stays stopped" {
  start threads=1
  kill -STOP "$pid"
  for mode in --core=full --fork; do
    snap "$mode" --require-core "$pid"
    eventually grep -q '^State:.T' "/proc/$pid/status"
  done
}

# `output` names the program of the next test, with no control byte and no line break of the program's.
prints_the_name_escaped() {
  local status=0
  says '\[2J'
  never_says '^(\\xfe|\\uEFFE) dir'
  LC_ALL=C grep -aP '[\x00-\x09\x0b-\x1f\x7f\x9b\xfe\xff]' <<<"$output" || status=$?
  [ "$status" = 1 ]
}

@test "any bytes in a name, an argument or a path are kept, and printed escaped" {
  name=$'a) \e[2J\xff<b>'
  mkdir $'odd\n\xfe dir'
  cp "$BIN/subject" $'odd\n\xfe dir/'"$name"
  crash $'./odd\n\xfe dir/'"$name" null -- $'\e]0;title\a' $'\xc2\x9b\x7f'
  shows '.process.comm == "a) \u001b[2J\uefff<b>"' '.process.exe | contains("odd\n\ueffe dir")' \
    '.modules[0] | .stored and (.path | contains("odd\n"))'
  run -139 inquest run -- $'./odd\n\xfe dir/'"$name" null -- $'\e]0;title\a' $'\xc2\x9b\x7f'
  prints_the_name_escaped
  id=$(inquest list --json | jq -er '.[0].id')
  for command in show stack list 'list --group' 'list --json' 'show --json' 'report -o -' "timeline $id" \
    "diff $id $bundle"; do
    # shellcheck disable=SC2086
    run -0 inquest $command
    prints_the_name_escaped
  done
  [[ $(cd home/store && echo ./*.inquest) =~ ^[A-Za-z0-9./_+-]+$ ]]
  in_gdb bt
  says follow_null
  never_says $'\e'
}

@test "32-bit, static, stripped and musl programs give a usable core" {
  needs musl-gcc
  flags=(-D_GNU_SOURCE "-I$TESTS/.." -O1 -g -pthread -w "$TESTS"/subjects/*.c)
  cc -m32 -o i386 "${flags[@]}" -ldl -lutil
  musl-gcc -o musl "${flags[@]}"
  for program in ./i386 ./musl subject-static; do
    crash "$program" threads=1 null
    shows '[.threads[0].frames[].function] | index("follow_null") and index("main")'
    in_gdb bt
    says 'follow_null .* at .*faults.c'
    PROGRAM=$program start threads=1
    snap --fork --require-core "$pid"
    in_gdb 'info threads'
    says ' 2 +(Thread|LWP)'
    runs_freely
  done
  strip -o stripped "$BIN/subject"
  crash ./stripped null
  shows '.threads[0] | .stack_complete and (.frames | length) >= 5 and .frames[0].offset'
}

@test "a thousand threads and sixty thousand mappings are all kept" {
  start threads=1000 mappings=60000
  snap --require-core "$pid"
  shows '[.threads[] | select(.stack_complete)] | length == 1001' '.process.memory.mapping_count > 62000'
  run -0 inquest show "$bundle"
  says '1000 threads'
}

@test "with thousands of threads, every stack is in the evidence and in the core" {
  start threads=3000
  snap "$pid"
  shows '.capture.core == "complete"' '.threads | length == 3001 and all(.stack_complete)'
  inquest open "$bundle" opened
  [ "$(eu-stack -n 0 --core opened/core -e "$BIN/subject" | grep -c idle_worker)" = 3000 ]
}

@test "-o never replaces a file" {
  start
  echo precious >out
  run -1 inquest snapshot --for 0 -o out "$pid"
  says 'exists already'
  [ "$(cat out)" = precious ]
}
