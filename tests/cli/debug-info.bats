#!/usr/bin/env bats
# Debug information in each of its forms, from the host or from the analyst.
load ../helpers
load stacks

INLINED='^poke inner compare .*middle main'

# Usage: build COMPILER FLAG...
build() {
  echo "== $*"
  "$@" -O2 -g -c "$OTHERS/chain.c"
  echo 'int other(int n) { return n + 1; }' >other.c
  "$@" -O2 -g -c other.c
  "$@" -pthread -o chain other.o chain.o
}

# Usage: has_lines OPTION...
has_lines() {
  stack_has "$INLINED" "$@"
  debug_has "$INLINED" "$@"
  inquest stack --json "$bundle" "$@" | holds '.threads[0].frames[0:3] | all(.file | endswith("chain.c"))'
}

@test "sections that are compressed with zlib, in both ways, and with zstd" {
  for kind in zlib zlib-gnu zstd; do
    [ $kind != zstd ] || needs_version binutils 2.40 "$(objcopy --version)"
    build gcc
    objcopy --compress-debug-sections=$kind chain
    crash ./chain null
    has_lines
    like_gdb chain
  done
}

@test "split DWARF, of versions 4 and 5, in .dwo files" {
  for compiler in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-4' 'clang -gdwarf-5' 'gcc -gdwarf-5 -ffunction-sections'; do
    [[ $compiler != *-5* ]] || needs_version gcc 11.0 "$(gcc -dumpfullversion)" # whose split DWARF 5 is valid
    # shellcheck disable=SC2086 # a list of words
    build $compiler -gsplit-dwarf
    crash ./chain abort 2>/dev/null
    like_gdb chain
    crash ./chain null
    rm ./*.dwo
    has_lines
  done
}

@test "split DWARF whose types are in units of their own" {
  printf '%s\n' 'struct Cart { int count; static int first(Cart *c) { return c->count; } };' \
    'Cart *volatile none; int main() { return Cart::first(none) + 1; }' >cart.cpp
  g++ -O2 -g -gsplit-dwarf -fdebug-types-section -o cart cart.cpp
  crash ./cart
  shows 'all(.gaps[]; .what != "debug file")' '.threads[0].frames[0] | .file and .function'
}

@test "split DWARF in a package, which is a gap if the host lacks it" {
  needs llvm-dwp
  needs_version LLVM 12.0 "$(clang --version)" # for a package of DWARF 5
  build clang -gdwarf-5 -gsplit-dwarf
  llvm-dwp -e chain -o chain.dwp
  rm ./*.dwo
  crash ./chain null
  stack_has "$INLINED"
  build gcc -gdwarf-4 -gsplit-dwarf
  "$(command -v dwp || echo llvm-dwp)" -e chain -o chain.dwp # Debian 13's binutils has none
  rm ./*.dwo
  crash ./chain null
  mkdir kept
  mv chain.dwp kept
  has_lines
  crash ./chain null
  has_gap 'debug file' 'split DWARF of 2 of its 2 units'
  stack_has '^inner compare'
  has_lines --debug-dir kept
}

@test "MiniDebugInfo gives a stripped program its names and unwind tables" {
  build gcc -fno-asynchronous-unwind-tables
  objcopy --only-keep-debug chain mini
  strip --strip-debug --keep-section=.debug_frame mini
  xz mini
  objcopy --strip-all --add-section .gnu_debugdata=mini.xz chain
  crash ./chain null
  stack_has '^inner compare .*middle main'
  shows '[.threads[].frames[].guessed] | any | not'
}

@test "a program without section headers is unwound by its segments" {
  needs llvm-objcopy
  build gcc -rdynamic
  llvm-objcopy --strip-sections chain
  crash ./chain null
  shows 'all(.threads[]; .stack_complete)' '[.threads[].frames[].guessed] | any | not'
  stack_has ' main '
}

# Crashes a stripped program, whose debug file is then in a deep folder under another name.
crash_stripped() {
  strip_to chain chain.debug
  mkdir -p tree/usr/lib/debug/some/where
  mv chain.debug "tree/usr/lib/debug/some/where/${1:-renamed}"
  crash ./chain null
  stack_has '^\? \? '
}

@test "--debug-dir takes a file, a folder at any depth, a tarball, a zip file and a package" {
  build gcc
  crash_stripped
  ln -s .. tree/usr/loop
  tar -C tree -caf symbols.tar.zst usr
  python3 -m zipfile -c symbols.zip tree/usr/lib
  mkdir -m 755 tree/DEBIAN
  printf '%s\n' 'Package: chain-dbgsym' 'Version: 1' 'Architecture: all' 'Maintainer: none' 'Description: symbols' \
    >tree/DEBIAN/control
  dpkg-deb -b tree symbols.deb
  for path in tree/usr/lib/debug/some/where/renamed tree symbols.tar.zst symbols.zip symbols.deb; do
    has_lines --debug-dir $path
  done
}

@test "--debug-dir says what is wrong with a file that is of no use" {
  build gcc
  crash_stripped
  echo words >notes.txt
  tar -C tree -czf symbols.tgz usr
  head -c 3000 symbols.tgz >cut.tgz
  run -2 inquest show "$bundle" --debug-dir notes.txt
  says 'notes.txt: it is no ELF file'
  run -1 inquest show "$bundle" --debug-dir cut.tgz
  says 'cut.tgz: cannot unpack it'
  run -0 inquest show "$bundle" --debug-dir /bin/true
  says 'true: it has the build ID of no module'
}

@test "a debug file is found by its link and checksum, for a program that has no build ID" {
  build gcc -Wl,--build-id=none
  crash_stripped chain.debug
  has_lines --debug-dir tree
}

@test "a dwz file is found in a tarball" {
  build gcc -gdwarf-4
  cp chain twin
  dwz -m common -M /absent/common chain twin
  crash_stripped
  tar -cf symbols.tar common tree
  has_lines --debug-dir symbols.tar
}

@test "a stack is unwound again with the tables of the analyst's debug file" {
  build gcc -fno-asynchronous-unwind-tables
  crash_stripped
  shows 'any(.threads[].frames[]; .guessed)'
  inquest stack --json "$bundle" --debug-dir tree | holds 'all(.threads[]; .stack_complete and all(.frames[]; .guessed | not))'
}

@test "a stack is unwound again with a binary that the host lacked, given a full key" {
  make_keys oncall
  build gcc
  crash ./chain null
  mkdir builds
  mv chain builds
  import_again
  shows '.threads[0].stack_complete | not'
  has_lines --debug-dir builds
  inquest share "$bundle" --parts triage,binaries -r oncall.pub -o shared
  inquest stack --json -i oncall.key shared --debug-dir builds |
    holds '.threads[0] | .frames[0].function == "poke" and (.stack_complete | not)'
}
