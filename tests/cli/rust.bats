#!/usr/bin/env bats
# Stacks in Rust.
load ../helpers
load stacks
load runtimes

@test "Rust has the frames that gdb finds, demangled" {
  needs_optional rustc
  rustc -g -C panic=abort -o panic "$TESTS/subjects/others/panic.rs"
  crash ./panic
  agrees_with_gdb
  finds abort '.findings[0].summary | contains("panic::shop::check_out (panic.rs:5)")'
}
