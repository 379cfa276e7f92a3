#!/usr/bin/env bats
# Fingerprints group crashes as a person would. docs/host.md has these tests' figures.
load ../helpers
load stacks

# Usage: build FOLDER COMPILER FLAG...
build() {
  mkdir "$1"
  "${@:2}" -w -pthread -o "$1/shop" "$OTHERS/bugs.c"
}

# Each argument is a line that grouping.py must print, and it may print no other.
groups_as() {
  needs_plain_build 'it takes hundreds of crashes'
  python3 -B "$TESTS/cli/grouping.py" ./*/shop >grouping
  printf '%s\n' "$@" | diff - grouping
}

@test "with DWARF, a bug keeps its fingerprint across compilers, inlining, revisions and C libraries" {
  build plain gcc -g -O0
  build revised gcc -g -O2 -flto -DREVISED
  build clang clang -g -O2
  build static gcc -g -O1 -static
  build musl musl-gcc -g -O2
  # When it optimises, gcc moves price_of's load into its callers. musl ends a double free by SIGSEGV.
  groups_as '35 bugs' 'split '{bill,refund,free_twice,quote,invoice,discount} \
    'merged invoice quote' 'merged settle_refund settle_sale'
}

@test "stripped, a bug keeps its fingerprint across revisions" {
  build first gcc -O1 -s
  build revised gcc -O1 -s -DREVISED
  groups_as '35 bugs' 'split '{drain,import} 'merged invoice quote'
}

@test "three panics of a stripped Rust program are three bugs" {
  needs_optional rustc
  rustc -O -C panic=abort -C strip=symbols -o shop "$OTHERS/panics.rs"
  for bug in price parse balance price; do
    crash ./shop $bug 2>/dev/null
    label | jq -r .fingerprint
  done >prints
  [ "$(sort -u prints | grep -c '^2:')" = 3 ]
}

@test "a group's best bundle is its most complete one" {
  for core in stacks full stacks none; do
    run -139 inquest run --core $core -- subject null
  done
  best=$(inquest list --json | jq -r '.[] | select(.core == "complete").id')
  inquest list --group --json | holds "length == 1 and .[0].id == \"$best\""
}
