#!/usr/bin/env bats
# The slow tests of panics in Rust.
load ../helpers
load ../cli/stacks
load ../cli/runtimes
load ../cli/rust

@test "panics are read at each level of optimisation, stripped" {
  for flags in '-C opt-level=0' '-C opt-level=3' '-C opt-level=s -C lto'; do
    # shellcheck disable=SC2086 # a list of words
    build -C panic=abort -C strip=symbols $flags
    reads_each_panic
  done
}

@test "panics are read where link-time optimisation has removed the way to a hook" {
  build -C panic=abort -C strip=symbols -C opt-level=3 -C lto --cfg no_hook
  like_stderr literal formatted long none unwrap expect index slice divide assert thread
  build -C strip=symbols -C opt-level=3 -C lto --cfg no_hook
  finds_none_when_calm
}

@test "a real program's panic has the place and message that it prints" {
  needs py-spy gcc
  # Its panics unwind, so this aborts it as soon as it has printed one.
  gcc -shared -fPIC -xc -o abort.so - <<'END'
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int fd, const void *text, size_t len) {
  if (fd == 2 && memcmp(text, "note:", 5) == 0) abort();
  return syscall(SYS_write, fd, text, len);
}
END
  crash env -u RUST_BACKTRACE LD_PRELOAD="$PWD/abort.so" py-spy completions bash >/dev/full 2>printed
  like_printed printed
}
