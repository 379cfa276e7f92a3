#!/usr/bin/env bats
# Uncaught exceptions in C++.
load ../helpers
load stacks
load runtimes
load cxx

@test "an exception of libstdc++ has the type and message that the program prints" {
  build g++ -O2
  reads_each_type
  reads_each_way
  finds_none_when_calm
}

@test "an exception of libc++ has the type and message that the program prints" {
  build clang++ -stdlib=libc++ -O2
  reads_each_type
  reads_each_way
  finds_none_when_calm
}

@test "a stripped static program's exception is found, and its runtime's frames are known" {
  build g++ -O1 -static -D_GLIBCXX_USE_CXX11_ABI=0
  crash ./shop default member
  thrower=$(inquest show --json "$bundle" | jq '[.threads[0].frames[].function] | index("__cxa_throw") + 1')
  strip shop
  like_handler thread member string
  finds_none_when_calm
  crash ./shop default member
  shows "[.threads[0].frames[].standard] | index([null]) == $thrower"
}

@test "an exception is found in a library that a C or Python program has loaded" {
  needs python3
  build g++ -O0 -shared -fPIC
  gcc -o host "$SUBJECTS/exceptions_host.c" -ldl
  host=(./host ./shop)
  like_handler thread member
  host=(python3 -c 'import ctypes, sys; ctypes.CDLL("./shop").run(*map(str.encode, sys.argv[1:]))')
  like_handler main multiple
}

@test "the message goes to the memory part alone, and the thrower's frame comes first" {
  build g++ -g -O1
  crash ./shop main at
  finds uncaught-exception '.findings[0].summary | test("type std::out_of_range from shop::check_out .exceptions.cpp:")'
  run -0 inquest show "$bundle"
  says '^Stack +#[0-9]+ +shop::check_out ' 'vector::_M_range_check'
  never_says print_and_abort

  crash ./shop main computed
  inquest show --json --data "$bundle" | holds ".exception | .message == \"$CANARY\" and .message_heuristic"

  bundle=stacks.inquest
  run -134 inquest run --core stacks -o $bundle -- ./shop default diamond
  inquest show --json --data $bundle | holds ".exception | .type == \"shop::diamond\" and .message == \"$CANARY\""
  keeps_private "$CANARY"

  crash ./shop pointer member
  survives_damage
  import_again
  inquest show --json --data "$bundle" | holds ".exception | .type == \"shop::member\" and .message == \"$CANARY\""
  rm "$INQUEST_HOME/identity"
}
