#!/usr/bin/env bats
# Finding a process's modules, however they were loaded.
load ../helpers
load stacks

LEAF='^leaf_inner leaf_entry main'

# Usage: build FLAG...
build() {
  gcc -D_GNU_SOURCE -O1 -g "$@" -o shop "$OTHERS/loading.c" -ldl
  gcc -O1 -g -shared -fPIC -nostdlib -Wl,-e,leaf_entry "$@" -o leaf.so "$OTHERS/leaf.c"
}

# The stack matches, here and in gdb, and so it does after an import of the core.
is_right() {
  stack_has "$1"
  debug_has "$1"
  shows 'all(.modules[]; .stored or .path == "[vdso]")' 'all(.gaps[]; .what != "modules")'
  import_again "${@:2}"
  stack_has "$1"
  debug_has "$1"
}

@test "a library that is also mapped as data" {
  for linker in bfd lld; do
    build -fuse-ld=$linker
    crash ./shop load=./leaf.so data=leaf.so
    is_right "$LEAF"
    shows '[.modules[] | select(.path | endswith("leaf.so"))] | length == 1'
  done
}

@test "a library inside an archive is kept without the rest of the archive" {
  build
  { yes neighbour | head -c 8192 && cat leaf.so && echo neighbour; } >pack.bin
  crash ./shop archive=pack.bin
  is_right "$LEAF"
  shows "any(.modules[]; .archive_offset == 8192 and .size_bytes == $(stat -c %s leaf.so) and .unlisted)"
  run -0 inquest debug "$bundle" --debugger lldb -- -b -o bt
  says leaf_inner
}

@test "code that was moved to anonymous memory, with or without its ELF header" {
  for flags in -Wl,-z,separate-code -Wl,-z,noseparate-code; do
    build $flags
    crash ./shop move-code=
    is_right '^own_inner main'
    crash ./shop move-code= filter=0x23
    is_right '^own_inner main'
    crash ./shop "load=$PWD/leaf.so" "move-code=$PWD/leaf.so"
    is_right "$LEAF"
  done
}

@test "a program and a library of which no page is mapped from the file any more" {
  build
  crash ./shop "load=$PWD/leaf.so" "move-all=$PWD/leaf.so" move-all=
  is_right "$LEAF" --exe shop
}

@test "a program whose ELF header is not mapped" {
  echo 'int leaf_entry(int *); void _start(void) { leaf_entry(0); __builtin_trap(); }' >start.c
  echo 'PHDRS { code PT_LOAD; } SECTIONS { . = 0x501000; .text : { *(.text*) } :code }' >bare.ld
  gcc -O1 -g -static -nostdlib -Wl,-T,bare.ld,--build-id=none -o bare start.c "$OTHERS/leaf.c"
  [ "$(readelf -lW bare | awk '$1 == "LOAD" { print $2 }')" = 0x001000 ]
  crash ./bare
  is_right '^leaf_inner leaf_entry _start$'
  shows '.threads[0].stack_complete'
}

@test "a program that was started through its loader" {
  build
  crash /lib64/ld-linux-x86-64.so.2 ./shop load=./leaf.so
  run -0 inquest show "$bundle"
  says '^Program +/.*/shop, started through /.*ld-'
  is_right "$LEAF"
}

@test "two libraries of one name, loaded by relative paths" {
  build
  mkdir a b
  gcc -O1 -g -shared -fPIC -DLEAF=other_inner -o a/leaf.so "$OTHERS/leaf.c"
  mv leaf.so b
  crash ./shop load=./b/leaf.so load=a/leaf.so load=./b/leaf.so
  is_right "$LEAF"
  crash ./shop load=b/leaf.so load=a/leaf.so
  is_right '^other_inner leaf_entry main'
}

@test "a core without ELF headers takes files that match its layout, and says so" {
  build
  crash ./shop load=./leaf.so filter=0x23
  shows 'all(.modules[]; .unverified | not)'
  is_right "$LEAF"
  shows 'any(.modules[]; .main and .stored and .unverified)'
  has_gap binary 'layout alone'
  mv shop moved
  import_again --exe moved
  stack_has "$LEAF"
  build -O2
  import_again
  has_gap binary 'shop: that file is not laid out as the mapped one was'
}

@test "a coredump_filter that leaves out the stacks is a gap" {
  build
  crash ./shop filter=0
  has_gap core coredump_filter
  stack_has '^own_inner'
  import_again
  has_gap core coredump_filter
}

@test "executable memory that belongs to no module is a gap" {
  build
  head -c 4096 /dev/zero >blob
  crash ./shop code=blob code=
  has_gap binary 'blob: it is not an ELF file'
  has_gap modules '4.0 KiB of executable memory'
}

@test "of too many libraries, those that the stack is in are kept" {
  build
  mkdir lib
  echo 'void nothing(void) {}' | gcc -shared -nostdlib -s -Wl,-z,noseparate-code -xc -o empty.so -
  python3 -c 'import shutil; [shutil.copy("empty.so", f"lib/{n}.so") for n in range(1, 4201)]'
  crash ./shop many=4200 load=./leaf.so
  stack_has "$LEAF .*_start"
  has_gap modules 'files of only'
  shows '.modules | length > 4200'
  ulimit -n 400
  crash ./shop many=500 load=./leaf.so
  stack_has "$LEAF .*_start"
}

has_its_binaries() {
  shows 'any(.modules[]; .main)' 'all(.modules[]; .stored or .path == "[vdso]")'
}

@test "a process that is killed during a snapshot still has its binaries" {
  for delay in 0 0.002 0.005 0.01 0.03; do
    start threads=200
    bundle=killed.$pid
    inquest snapshot --for 0 --max-pause 10m -o "$bundle" "$pid" 2>log 3>&- &
    capture=$!
    while read -r _ _ state _ <"/proc/$pid/stat" && [ "$state" != t ] && [ -d "/proc/$capture" ]; do :; done
    [ $delay = 0 ] || sleep $delay
    kill -9 "$pid"
    # A kill that comes before all threads have stopped leaves no bundle.
    if wait "$capture"; then has_its_binaries; else grep -q 'ended before' log; fi
  done
  start noise=8
  bundle=stalled
  stall_snapshot --max-pause 10m -o stalled
  kill -9 "$pid"
  kill -CONT "$capture"
  wait "$capture"
  has_its_binaries
}
