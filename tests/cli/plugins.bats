#!/usr/bin/env bats
# Keys that an age plugin holds, and the names of readers. age itself is the oracle.
load ../helpers

# Usage: plugin_key NAME MODE
plugin_key() {
  needs age
  needs_version age 1.1 "$(age --version)" # for plugins
  [ -d bin ] || install -D -m 755 "$TESTS/cli/age_plugin.py" bin/age-plugin-toy
  chmod 755 bin
  PATH=$PWD/bin:$PATH
  age-plugin-toy "$2" >"$1.key"
  sed -n 's/^# //p' "$1.key" >"$1.pub"
}

@test "a plugin's key reads what inquest and age wrap for it, and age opens what inquest wrapped" {
  plugin_key token plain
  echo hello | age -R token.pub | age -d -i token.key | grep -x hello
  configure '[readers]' "full = $PWD/token.pub"
  crash subject null
  plaintext_of memory token.key | tar -t | grep -x core
  run -0 inquest debug -i token.key "$bundle" -- -batch -ex bt
  says follow_null
  plugin_key other plain
  run -3 inquest show -i other.key "$bundle"
  says 'age-plugin-toy: its key does not open it' "$(cat token.pub) \(token.pub\)"
  inquest share -i token.key "$bundle" -r other.pub -o copy
  inquest show -i other.key ./copy
}

@test "under root, a reader's plugin runs as another user, without sockets" {
  needs_root
  plugin_key token plain
  echo hello | age -R token.pub | grep -a 'uid=0 socket=True'
  inquest run -r token.pub -o b -- subject null || true
  [ "$(grep -ac -e '-> toy .* uid=65533 socket=False' b)" = 3 ]
}

@test "a plugin may ask for a PIN, and what it says stays text" {
  plugin_key token pin
  inquest run -r token.pub -o b -- subject null || true
  run -0 setsid -w inquest open -i token.key ./b --core-only -o core <<<1234
  says 'touch the token \\x1b'
  run -3 setsid -w inquest open -i token.key ./b --core-only -o other <<<9999
  says 'wrong PIN'
}

@test "a reader whose plugin fails or is missing is left out, and the bundle and doctor say so" {
  plugin_key token refuse
  make_keys plain
  configure '[readers]' "full = $PWD/token.pub" "escrow = $PWD/plain.pub"
  cp plain.key home/identity
  for reason in 'the token is unplugged' 'not installed'; do
    crash subject null
    has_gap reader "age-plugin-toy: .*$reason"
    label | holds ".core == \"complete\" and .parts.memory.readers == [\"$(cat plain.pub)\"]"
    run -1 inquest doctor
    says "^fail +readers: age1toy.*$reason"
    run -1 inquest share "$bundle" -r token.pub -o copy
    [ ! -e copy ]
    rm -f bin/age-plugin-toy
  done
}

@test "a mistyped plugin key is refused" {
  plugin_key token plain
  run -2 inquest snapshot -r "$(cat token.pub)q" $$
  says 'cut short or mistyped'
  run -2 inquest snapshot -r token.key $$
  says 'private key'
}

@test "readers are shown by their comments, or else by their files" {
  make_keys a b c
  { echo '# alice' && cat a.pub && echo && echo "$(cat b.pub) # bob"; } >team.keys
  configure '[readers]' "full = $PWD/team.keys" "triage = $PWD/c.pub"
  start
  snap "$pid"
  for command in "verify $bundle" "doctor $pid" "show $bundle"; do
    # shellcheck disable=SC2086
    run inquest $command
    says "$(cat a.pub) \(alice\)" "$(cat b.pub) \(bob\)" "$(cat c.pub) \(c.pub\)"
  done
}

@test "our own signature is trusted without a list, and another's is not" {
  crash subject null
  run -0 inquest show "$bundle"
  says 'signer trusted'
  INQUEST_HOME=$PWD/other run -0 inquest show -i home/identity "$bundle"
  says 'signer not checked'
}
