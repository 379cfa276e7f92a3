#!/usr/bin/env bats
load ../helpers

@test "a config works as people really type and save it" {
  make_keys team
  mkdir home 'key files'
  printf '%s\r\n' "$(cat team.pub)" >'key files/team'
  printf '%s\r\n' $'\xef\xbb\xbf; comment' '[ Readers ]  # who' $'\tFULL = "'"$PWD/key files/team\" ; ours" \
    '[STORE]' '  Max_Use: 2 GiB' 'keep=1h30m' "keep-free = 1.5g # $(printf 'long %.0s' {1..200})" \
    '[capture]' "core = 'Stacks'" 'max-pause = 90 s' >home/inquest.conf
  start
  snap "$pid"
  label | holds ".core == \"stacks\" and .parts.memory.readers == [\"$(cat team.pub)\"]"
  iconv -f utf-8 -t utf-16 home/inquest.conf >wide && mv wide home/inquest.conf
  snap "$pid"
  label | holds '.core == "stacks"'
}

@test "a fault names the file, the line and the nearest spelling" {
  while IFS='|' read -r section line expected; do
    configure '# first' "$section" "$line"
    run -2 inquest prune
    says "home/inquest.conf:[23]: .*$expected"
  done <<'CASES'
[store]|max-sue = 1G|did you mean 'max-use'
[stor]|keep = 1d|did you mean \[store\]
[capture]|core = stack|did you mean 'stacks'
[capture]|keep = 1d|belongs under \[store\]
[store]|keep = 90|unit
[store]|max-use = 10 potatoes|max-use
[store]|max-use = 99999999999999999999G|max-use
[readers]|full = age1nonsense|full
[readers]|full = /no/such/file|neither a public key
[rule all]|core = none|matches nothing
[capture]|attach = sh -c 'oops|not closed
[store]|just words|KEY = VALUE
CASES
}

@test "the sample config is valid, with and without its comment marks" {
  make_keys team
  mkdir home
  cp "$TESTS/../etc/inquest.conf" home/
  inquest prune
  sed -Ei -e 's/^; ([a-z-]+ +=|\[)/\1/' -e "s,age1\.\.\.|/etc/inquest/[a-z]*.keys,$PWD/team.pub," \
    -e 's/= oncall/= 0/' home/inquest.conf
  start
  inquest doctor --json "$pid" | holds '.full | length == 1' '.why[0] | test("payments")'
}

@test "wrong usage exits 2, and names the mistake" {
  run -2 inquest snapshoot
  says "did you mean 'snapshot'"
  run -2 inquest show --jsno
  says 'did you mean --json'
  while read -ra words; do
    run -2 inquest "${words[@]}"
    [ "${#lines[@]}" = 1 ]
  done <<'CASES'
snapshot
snapshot 1 2
snapshot 1 --unit x
snapshot 1 --for soon
snapshot 1 --for
snapshot 1 --core most
snapshot 1 --staging -1
snapshot 1 --max-pause 0
open bundle
open bundle --core-only
share bundle
report
list -n many
debug --debugger vi
crash
CASES
  [ ! -e home ]
}

@test "the man pages have every command, option and setting" {
  page=$(tr -d '\\*_' <"$TESTS/../docs/inquest.1.scd")
  for command in $(inquest --help | awk '/^  [a-z]/ { print $1 }'); do
    grep -q "^## $command\b" <<<"$page" || grep -qE "^## .*, $command\b" <<<"$page"
    for option in $(inquest "$command" --help | grep -oE '^ +(-., )? *-[-a-z0-9]+' | grep -oE -- '-[-a-z0-9]+'); do
      grep -qE -- "(^| )$option\b" <<<"$page" || { echo "$option"; false; }
    done
  done
  sed -nE 's/^; ([a-z-]+) +=.*/\1/p' "$TESTS/../etc/inquest.conf" | while read -r setting; do
    grep -qF "*$setting*" "$TESTS/../docs/inquest.conf.5.scd"
  done
}

@test "make install puts a working program and its pages under DESTDIR" {
  needs_plain_build 'it installs the plain build'
  make -sC "$TESTS/.." install BUILD="$BUILD" DESTDIR="$PWD/root" PREFIX=/usr
  root/usr/bin/inquest --version
  [ -s root/usr/share/man/man1/inquest.1 ]
  [ -s root/usr/share/man/man5/inquest.conf.5 ]
  run -0 readelf -ldW root/usr/bin/inquest
  says BIND_NOW PIE 'GNU_STACK.* RW '
  never_says 'libarchive|libdebuginfod|libcurl'
}
