#!/usr/bin/env bats
# Stacks and panics in Rust.
load ../helpers
load stacks
load runtimes
load rust

@test "Rust has the frames that gdb finds, demangled" {
  needs_optional rustc
  rustc -g -C panic=abort -o panic "$TESTS/subjects/others/panic.rs"
  crash ./panic
  agrees_with_gdb
  finds abort '.findings[0].summary | contains("panic::shop::check_out (panic.rs:5)")'
}

@test "a panic has the place and message that the program prints, and its function comes first" {
  build -C panic=abort -C opt-level=1 -C codegen-units=4
  reads_each_panic
  like_stderr index
  has_plain_names
  finds abort '.findings[0].summary | test("panicked in panics::shop::check_out, probably at .*panics.rs:20:24, with an index out")'
  like_stderr hook
  run -0 inquest show "$bundle"
  says '^Stack +#[0-9]+ +panics::shop::check_out$' 'found by a heuristic'
  never_says abort_in_hook
}

@test "a stripped program's panic is found, and its runtime's frames are known" {
  build -C panic=abort -O -C symbol-mangling-version=v0
  like_stderr index
  has_plain_names
  raiser=$(jq '[.threads[0].frames[].function] | index("panics::shop::check_out")' shown.json)
  strip shop
  like_stderr formatted thread index
  shows "[.threads[0].frames[].standard] | index([null]) == $raiser"
}

@test "of the panics that unwind, only one that ends the process is reported" {
  build -O -C strip=symbols
  reads_unwinding_panics
  finds_none_when_calm
}

@test "a panic's message goes to the memory part alone" {
  build -C panic=abort -g
  bundle=stacks.inquest
  run -134 inquest run --core stacks -o $bundle -- ./shop formatted
  inquest show --json --data $bundle | holds ".exception.message | contains(\"$CANARY\")"
  keeps_private "$CANARY"
  like_stderr formatted
  survives_damage
  import_again
  like_printed printed
}
