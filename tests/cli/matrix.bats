#!/usr/bin/env bats
# Our frames are gdb's, however the program was built.
load ../helpers
load stacks

CHAIN='poke inner compare .*middle main'

# Usage: build COMPILER FLAG...
build() {
  echo "== $*"
  "$@" -O2 -g -pthread -o chain "$OTHERS/chain.c"
}

# Usage: agrees [HOW]
agrees() {
  crash ./chain "${1:-abort}" 2>/dev/null
  like_gdb chain
  stack_has "$CHAIN"
  stack_has 'await_condition'
  stack_has 'await_input'
  rm "$bundle"
}

# Usage: with_each_linker COMPILER FLAG...
with_each_linker() {
  needs "$1" ld.gold ld.lld ld.mold
  for linker in bfd gold lld mold; do
    # gold cannot make a static PIE.
    [[ $linker != gold || $* != *-static-pie* ]] || continue
    build "$@" -fuse-ld=$linker
    agrees
  done
}

@test "gcc, as a PIE, with each linker" {
  with_each_linker gcc -fPIE -pie
}

@test "clang, as a PIE, with each linker" {
  with_each_linker clang -fPIE -pie
}

@test "gcc, static, with each linker" {
  with_each_linker gcc -static
}

@test "clang, static, with each linker" {
  with_each_linker clang -static
}

@test "gcc, as a static PIE, with each linker" {
  with_each_linker gcc -fPIE -static-pie
}

@test "clang, as a static PIE, with each linker" {
  with_each_linker clang -fPIE -static-pie
}

@test "musl, shared and static, whose own functions have no unwind tables" {
  with_each_linker musl-gcc
  # musl-gcc names an interpreter even for a static program, and lld and mold obey.
  for flags in -fuse-ld=bfd -fuse-ld=gold {-fuse-ld=lld,-fuse-ld=mold}' -Wl,--no-dynamic-linker'; do
    # shellcheck disable=SC2086 # a list of words
    build musl-gcc -static $flags
    agrees
  done
  agrees null
}

@test "link-time optimisation" {
  build gcc -flto
  agrees
  needs mold
  build gcc -flto -fuse-ld=mold
  agrees
  build clang -flto -fuse-ld=lld
  agrees
  build clang -flto=thin -fuse-ld=lld
  agrees
}

@test "a fault, and a fault whose handler aborts, in 64 and 32 bits" {
  for bits in -m64 -m32; do
    build gcc $bits
    agrees null
    agrees handler
  done
}

@test "segments at other addresses, offsets and alignments" {
  for flags in '-no-pie' '-Wl,-z,noseparate-code' '-Wl,-z,max-page-size=0x200000' '-Wl,-Ttext-segment=0x7000000' \
    '-no-pie -Wl,--section-start=.text=0x9001230' '-fuse-ld=lld -Wl,--no-rosegment' \
    '-Wl,--build-id=none'; do
    # shellcheck disable=SC2086 # a list of words
    build gcc $flags
    agrees
  done
}

@test "unwind tables without an index, in .debug_frame, and in a separate debug file" {
  build gcc -Wl,--no-eh-frame-hdr
  agrees
  build gcc -fno-asynchronous-unwind-tables
  agrees
  strip_to chain chain.debug
  crash ./chain null
  shows '[.threads[].frames[].guessed] | any | not'
  like_gdb chain
}

@test "programs that were changed after linking: BOLT, patchelf and dwz" {
  needs llvm-bolt-16 patchelf dwz
  build clang -gdwarf-4 -Wl,--emit-relocs
  llvm-bolt-16 chain -o bolted --update-debug-sections --reorder-blocks=reverse >/dev/null
  mv bolted chain
  agrees
  for kind in -pie -no-pie; do
    build gcc $kind
    patchelf --set-rpath "/$(printf %05000d 0)" chain
    agrees
  done
  build gcc -gdwarf-4
  cp chain twin
  dwz -m common.debug -M "$PWD/common.debug" chain twin
  agrees
}

@test "stripped, with a separate debug file, by each linker" {
  for linker in bfd gold lld mold; do
    needs "ld.$linker"
    build gcc -fuse-ld=$linker
    strip_to chain chain.debug
    agrees
  done
}

@test "a dozen of Debian's programs, at rest" {
  mkfifo input
  exec 7<>input
  while read -r program arguments; do
    echo "== $program"
    # shellcheck disable=SC2086 # a list of words
    background sh -c 'exec "$@" <input >/dev/null' sh "$program" $arguments
    eventually is_waiting
    snap "$pid"
    like_gdb "$(readlink "/proc/$pid/exe")"
    shows '[.threads[].frames[].guessed] | any | not'
    kill -9 "$pid"
  done <<'END'
cat
bash
dash
zsh
python3 -
perl
sed p
jq .
zstd -c -T2
xz -c
git hash-object --stdin
curl -s -d @- http://127.0.0.1:1/
sort
redis-server --port 0 --unixsocket socket
END
}

# The program has taken the shell's place, and waits for input. All its threads have started, and sleep.
is_waiting() {
  [ "$(head -c 6 "/proc/$pid/cmdline" | tr '\0' ' ')" != 'sh -c ' ] &&
    grep -qE 'pipe_read|poll' "/proc/$pid"/task/*/wchan && ! grep -q '^State:.[^S]' "/proc/$pid"/task/*/status
}
