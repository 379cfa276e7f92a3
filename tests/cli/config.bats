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

@test "a config error names the file, the line and the nearest spelling" {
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
[store]|keep = 3M|minutes or months
[store]|keep-memory = 0|max for no limit
[store]|max-use = 0|keep nothing
[store]|max-use = 10|keep nothing
[rule x]|exe = sleep|begin it with /
[rule x]|exe = /bin/a, /bin/b|one pattern
[rule x]|unit = a.service b.service|one pattern
[watch x]|when = memory > 90|write 90%
[watch x]|when = mem > 1M|did you mean 'memory'
[watch x]|when = cpu > 80% and fds > 9|only by 'or'
CASES
}

@test "doctor names what a valid config needs and this host lacks" {
  ln -s "$(dirname "$(command -v sleep)")" link
  configure '[capture]' 'on-capture = hook.sh' 'attach = true' 'metrics-file = /no/such/file' \
    '[rule x]' "exe = $PWD/link/sleep" 'attach = ./here'
  run inquest doctor
  says 'on-capture: hook.sh is no program' 'no folder /no/such' 'knows it as (/usr)?/bin/sleep' 'attach: ./here'
  never_says 'attach: true'
}

@test "two keys on a line are refused, and a private key is never echoed" {
  make_keys a b
  ssh-keygen -qt ed25519 -N '' -f one
  ssh-keygen -qt ed25519 -N '' -f two
  for line in "$(cat one.pub)$(cat two.pub)" "$(cat one.pub), $(cat a.pub)" "$(cat a.pub),$(cat b.pub)"; do
    echo "$line" >keys
    run -125 inquest run -r keys -- true
    says 'two keys'
  done
  echo "$(cat a.pub) # was $(cat b.pub)" >keys
  bundle=b.inquest
  run -139 inquest run -r keys -o "$bundle" -- subject null
  run -2 inquest show "$bundle" -i "$(grep ^AGE a.key)"
  never_says AGE-SECRET
}

@test "list accepts the times, ids and fingerprints that it prints" {
  run -139 inquest run -- subject null
  for zone in EST5EDT JST-9 'NZST-12NZDT,M9.5.0,M4.1.0/3'; do
    read -r day time name id _ < <(TZ=$zone inquest list | tail -1)
    TZ=$zone inquest list --json --since "$day $time $name" | holds 'length == 1'
    TZ=$zone inquest list --json --until "$day $time $name" | holds 'length == 0'
  done
  inquest list --json "$id" | holds 'length == 1'
  inquest list --json "$(inquest list --json | jq -r '.[0].fingerprint[2:]')" | holds 'length == 1'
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
watch --pid 1 --count 1
list --since 2026-02-30
crash
CASES
  [ ! -e home ]
}
