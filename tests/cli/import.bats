#!/usr/bin/env bats
load ../helpers

make_core() {
  crash "${PROGRAM:-subject}" "$@" threads=1 null
  inquest open "$bundle" --core-only -o core
}

# Runs a command that crashes, and leaves the kernel's own core of it in "core".
kernel_core() {
  [ "$(cat /proc/sys/kernel/core_pattern)" = core ] || skip 'this machine writes no plain cores'
  (ulimit -c unlimited && "$@") || true
  [ -e core ] || mv core.[0-9]* core
}

has_the_same_core() {
  inquest open "$bundle" --core-only -o - | cmp - core
}

@test "a core is sealed byte for byte, with its binaries and stacks" {
  make_core heap=4 reserve=64 "plugin=$BIN/plugin.so"
  bundle=$(inquest import core)
  has_the_same_core
  shows '.kind == "import" and .capture.method == "file" and .process.verified == false' \
    '.process.exe | endswith("/subject")' '.threads[0].frames[1].function == "follow_null"' \
    'all(.modules[]; .stored or .path == "[vdso]")'
  finds null-dereference
  in_gdb bt
  says plugin_inner
}

@test "compressed cores are read, from a file or a pipe" {
  make_core heap=2
  for tool in zstd lz4 'xz -1' gzip cat; do
    $tool <core >packed
    bundle=$(inquest import packed)
    has_the_same_core
    bundle=$($tool <core | inquest import -)
    has_the_same_core
    shows '.threads[0].frames[1].function == "follow_null"' '.modules[0].stored'
  done
}

@test "a core from gcore, which has its notes last, is read" {
  start threads=2
  gcore -o gcore "$pid" >/dev/null 2>&1
  mv "gcore.$pid" core
  for input in core <(zstd -1 <core); do
    bundle=$(inquest import "$input")
    has_the_same_core
    shows '[.threads[].frames[].function] | index("idle_worker")' '.process.comm == "subject"'
  done
}

@test "a local binary is taken only if it matches the core; --exe and --sysroot find one that has moved" {
  cp "$BIN/subject" service
  PROGRAM=./service make_core
  mkdir -p "root$PWD" && mv service "root$PWD/"
  cp "$BIN/subject-static" service
  bundle=$(inquest import core)
  has_gap binary 'not the one that the core was made with'
  shows '.modules[0].stored == false'
  bundle=$(inquest import core --exe service)
  shows '.modules[0].stored == false'
  for flag in "--exe=root$PWD/service" --sysroot=root; do
    bundle=$(inquest import core "$flag")
    shows '.modules[0].stored' '.threads[0].frames[1].function == "follow_null"'
  done
}

@test "a secret of several words in a core's arguments is masked whole" {
  crash subject null -- --password 'correct horse battery'
  inquest open "$bundle" --core-only -o core
  bundle=$(inquest import core)
  shows '.process.argv[-2:] == ["--password", "***"]'
}

@test "a core from a pipe gets only the binaries that anyone may read" {
  needs_root
  install -m 700 "$BIN/subject" private
  PROGRAM=./private make_core
  bundle=$(inquest import <(cat core))
  has_gap binary 'private: .*Permission denied'
  bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 < <(cat core))
  has_gap binary 'private: .*Permission denied'
  bundle=$(inquest import --exe private <(cat core))
  shows '.modules[0].stored'
}

@test "a core in a file gets only the binaries that the file's owner may read" {
  needs_root
  install -m 700 "$BIN/subject" private
  PROGRAM=./private make_core
  bundle=$(inquest import core)
  shows '.modules[0].stored'
  chown "$NOBODY:$NOBODY" core
  bundle=$(inquest import core)
  has_gap binary 'private: .*Permission denied'
}

@test "a short core is kept as truncated, with both sizes" {
  make_core heap=4
  size=$(stat -c %s core)
  truncate -s 2000000 core
  for input in core <(cat core); do
    run -1 inquest import --require-core -o b "$input"
    bundle=b
    shows ".capture | .core == \"truncated\" and .core_expected_bytes == $size" \
      '.capture | .core_received_bytes == 2000000 and (.core_missing | length) > 0'
    rm b
  done
}

# Imports the first SIZE bytes of `core` in every way. All must give those bytes, and the same facts.
imports_alike_when_cut_to() {
  local tool facts='[.capture | .core, .core_received_bytes, .core_expected_bytes, .core_missing],
    [.gaps[] | select(.what == "core" or .what == "stacks")], [.threads[]?.frames[]?.function]'
  head -c "$1" core >short
  bundle=$(inquest import short)
  expected=$(inquest show --json "$bundle" | jq -c "$facts")
  for tool in cat zstd lz4 'xz -0' 'gzip -1'; do
    $tool <short >packed
    for bundle in "$(inquest import packed)" "$(inquest import <(cat packed))"; do
      inquest open "$bundle" --core-only -o - | cmp - short
      shows ".capture | .core == \"truncated\" and .core_received_bytes == $1"
      [ "$(jq -c "$facts" shown.json)" = "$expected" ]
    done
  done
}

@test "a short core from the kernel is imported alike, compressed or not" {
  PROGRAM=subject-static make_core heap=2
  imports_alike_when_cut_to 1500000
  head -c 3000 core >short
  for input in short <(zstd <short); do
    run -1 inquest import "$input"
    says 'it ends within its notes'
  done
}

@test "a short core from gcore is imported alike, with or without its notes" {
  PROGRAM=subject-static start heap=2
  gcore -o gcore "$pid" >/dev/null 2>&1
  mv "gcore.$pid" core
  imports_alike_when_cut_to 1500000
  has_gap stacks 'ends before its notes'
  imports_alike_when_cut_to $(($(readelf -lW core | awk '$1 == "NOTE" { print $2 }') + 1000))
  shows '.process.comm == "subject-static" and (.threads | length) == 1'
}

@test "a compressed core that is cut short keeps what can be decompressed" {
  PROGRAM=subject-static make_core noise=6
  for tool in zstd 'lz4 -B4' 'xz -0' 'gzip -1'; do
    head -c 3000000 <($tool <core) >packed
    bundle=$(inquest import packed)
    shows '.capture | .core == "truncated" and .core_received_bytes > 2500000'
    inquest open "$bundle" --core-only -o - | cmp - <(head -c "$(jq .capture.core_received_bytes shown.json)" core)
  done
}

@test "--core stacks keeps no heap of an imported core" {
  make_core noise=8
  for input in core <(cat core); do
    bundle=$(inquest import --core stacks "$input")
    [ "$(stat -c %s "$bundle")" -lt 8000000 ]
    label | holds '.core == "stacks" and .parts.memory.size < 1000000'
    in_gdb 'thread apply all bt'
    says follow_null idle_worker
  done
}

@test "a file that is not a core gets one message, and no bundle" {
  : >empty
  echo text | zstd >text.zst
  head -c 100 <(gzip <"$BIN/subject") >cut.gz
  for input in empty /etc/passwd "$BIN/subject" text.zst cut.gz . missing; do
    run -1 inquest import -o out "$input"
    [ "${#lines[@]}" = 1 ]
    says "$input"
  done
  [ ! -e out ]
  [ ! -e home ]
}

@test "a core whose process is gone is kept by the handler, unverified" {
  make_core
  bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 <core)
  has_the_same_core
  shows '.process | .verified == false and .comm == "subject" and .pid == 4194303' \
    '.capture.method == "pipe"' '.threads[0].frames[1].function == "follow_null"'
}

@test "the handler takes nothing from a process that is not the one that crashed" {
  make_core
  make_keys team owner
  configure '[readers]' "full = $PWD/owner.pub" '[rule all]' "uid = $(id -u)" "full = $PWD/team.pub"
  start name=impostor
  bundle=$(inquest crash "P=$pid" "u=$(id -u)" "g=$(id -g)" s=11 d=1 <core)
  run -3 inquest show -i team.key "$bundle"
  inquest show --json -i owner.key "$bundle" |
    holds '.process | .verified == false and .comm == "subject" and (has("fds") | not)'
}

@test "an empty or short stream still gives a bundle" {
  make_core
  bundle=$(inquest crash P=4194303 u=0 g=0 s=6 d=1 e=gone </dev/null)
  shows '.capture | .core == "none" and .core_received_bytes == 0' '.signal.name == "SIGABRT"'
  bundle=$(head -c 100000 core | inquest crash P=4194303 u=0 g=0 s=11 d=1)
  shows ".capture | .core == \"truncated\" and .core_expected_bytes == $(stat -c %s core)"
}

@test "a pipe that stalls is cut off at max-hold" {
  make_core
  mkfifo pipe
  exec 5<>pipe
  # A slow machine may need a longer limit to read what is there.
  for limit in 500ms 4s 32s; do
    configure '[capture]' "max-hold = $limit"
    dd if=pipe of=/dev/null bs=64K iflag=nonblock status=none 2>/dev/null || true
    head -c 60000 core >&5
    bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 <pipe)
    if shows '.capture.core_received_bytes == 60000'; then break; fi
  done
  label | holds '.core == "truncated" and .degraded == "max-hold"'
}

@test "with a broken config the last good readers are used; with none, a label alone" {
  make_core
  make_keys owner
  rm -r home
  configure '[readers]' 'ful = nobody'
  bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 <core)
  label | holds '.parts == {} and .degraded == "bad-config" and .program == "subject"'
  run -0 inquest show "$bundle"
  says 'only the label was kept'
  configure '[readers]' "full = $PWD/owner.pub"
  inquest import core
  configure '[readers]' 'ful = nobody'
  rm owner.pub
  bundle=$(inquest crash P=4194303 u=0 g=0 s=11 d=1 <core)
  inquest open -i owner.key "$bundle" --core-only -o - | cmp - core
}

@test "a compressed core gives its stacks where only triage readers are named" {
  make_keys oncall
  make_core
  zstd -q core
  configure '[readers]' "triage = $(cat oncall.pub)"
  bundle=$(inquest import core.zst)
  label | holds '.parts | has("memory") | not'
  inquest show --json -i oncall.key "$bundle" |
    holds '.findings[0].id == "null-dereference"' '.threads[0].stack_complete'
}

@test "a title that runs on past the arguments is imported whole" {
  cat >title.c <<'END'
#include <string.h>
int main(int argc, char **argv)
{
	strcpy(argv[0], "shop: worker 3, serving the queue of orders, with --password=hunter2");
	return *(volatile int *)0;
}
END
  cc -o title title.c
  crash ./title -q
  ran=$(inquest show --json "$bundle" | jq -c .process.argv)
  [[ $ran == *'queue of orders'* && $ran != *hunter2* ]]
  kernel_core ./title -q
  bundle=$(inquest import core)
  shows ".process.argv == $ran"
}

@test "gdb reads the vector registers of a core that the kernel wrote" {
  grep -qw avx /proc/cpuinfo || skip 'this processor has no AVX'
  cat >vector.c <<'END'
unsigned words[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };
int main(void) { __asm__ volatile("vmovdqu %0, %%ymm0; movl $0, 0" : : "m"(words)); }
END
  cc -o vector vector.c
  kernel_core ./vector
  bundle=$(inquest import core)
  # shellcheck disable=SC2016 # gdb's variable
  in_gdb 'p $ymm0.v8_int32'
  says '7, 8}'
  has_the_same_core
}

@test "a core on standard output has holes if that is a new file" {
  make_core reserve=64
  inquest open "$bundle" --core-only -o - >redirected
  cmp core redirected
  [ "$(du -m redirected | cut -f1)" -lt 32 ]
  { echo before && inquest open "$bundle" --core-only -o - && echo after; } >framed
  cmp framed <(echo before && cat core && echo after)
  { inquest open "$bundle" --core-only -o - && echo after; } >followed
  cmp followed <(cat core && echo after)
}

@test "the refusal of another processor's core names that processor" {
  while read -r start name; do
    { printf '\177ELF%b' "$start" && head -c 4096 /dev/zero; } >foreign
    run -1 inquest import foreign
    says "a core of $name "
  done <<'END'
\x01\x01\x01\0\0\0\0\0\0\0\0\0\x04\0\x3e\0 x32
\x02\x01\x01\0\0\0\0\0\0\0\0\0\x04\0\xf3\0 riscv64
\x02\x02\x01\0\0\0\0\0\0\0\0\0\0\x04\0\x16 big-endian s390x
END
}
