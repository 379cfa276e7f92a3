# The check of the layers, which "make lint" runs, on small trees of its own.
load ../helpers

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  mkdir base bundle capture analysis collector analyst cli
  echo 'int low(void);' >base/low.h
  printf '#include "base/low.h"\nint low(void) { return 1; }\n' >base/low.c
  echo 'int high(void);' >capture/high.h
  printf '#include "base/low.h"\nint high(void) { return low(); }\n' >capture/high.c
}

teardown() { :; }

check_layers() {
  local file
  for file in */*.c; do
    mkdir -p "objects/${file%/*}"
    cc -I. -c -o "objects/${file%.c}.o" "$file"
  done
  "$TESTS/lint/layers" objects
}

@test "includes that point down the layers pass" {
  check_layers
}

@test "an include against the layers fails, however it is spelled" {
  for layer in base analysis analyst; do
    for spelling in '"capture/high.h"' '<capture/high.h>' '"../capture/high.h"'; do
      echo "#include $spelling" >"$layer/wrong.c"
      run -1 check_layers
      [ "$output" = "$layer/wrong.c includes capture/high.h, against the layers" ]
    done
    rm "$layer/wrong.c"
  done
}

@test "two files that include each other's headers fail" {
  touch base/other.h
  echo '#include "base/low.h"' >base/other.c
  echo '#include "base/other.h"' >>base/low.c
  run -1 check_layers
  [[ $output == *"by include"* && $output == *base/other* ]]
}

@test "files that call each other in a circle fail, also through one shared header" {
  echo 'int a(void), b(void), c(void);' >cli/all.h
  printf '#include "cli/all.h"\nint %s(void) { return %s(); }\n' a b >cli/a.c
  printf '#include "cli/all.h"\nint %s(void) { return %s(); }\n' b c >cli/b.c
  printf '#include "cli/all.h"\nint %s(void) { return %s(); }\n' c a >cli/c.c
  run -1 check_layers
  [[ $output == *"by call"* && $output == *cli/b.c* ]]
}
