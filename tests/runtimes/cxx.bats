#!/usr/bin/env bats
# The slow tests of uncaught exceptions in C++.
load ../helpers
load ../cli/stacks
load ../cli/runtimes
load ../cli/cxx

@test "exceptions are read without optimisation, and in stripped static programs" {
  for flags in 'g++ -O0' 'clang++ -stdlib=libc++ -O0' 'g++ -O2 -static -s' \
    'clang++ -stdlib=libc++ -O2 -static -s'; do
    # shellcheck disable=SC2086 # a list of words
    build $flags
    reads_each_type
    reads_each_way
    finds_none_when_calm
  done
}

@test "a real program's exception has the type and message that its runtime prints" {
  needs mold
  echo 'int main(void) { return 0; }' | cc -c -xc -o main.o -
  mkdir gone
  # shellcheck disable=SC2016 # that shell expands it
  crash sh -c 'cd gone && rmdir ../gone && exec mold --no-fork --repro -o "$1/out" "$1/main.o"' - "$PWD" 2>printed
  inquest show --json --data "$bundle" | jq -r '.exception | .type, .message' >ours
  sed -nE "s/^terminate called after throwing an instance of '(.*)'$/\\1/p; s/^  what\\(\\):  //p" printed | diff - ours
}
