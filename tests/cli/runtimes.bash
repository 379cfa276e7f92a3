# What the tests of each language's stacks share.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and with the tests

SUBJECTS=$TESTS/subjects/runtimes

# The examiner answers every question about `bundle`, in time, when its memory is damaged.
survives_damage() {
  damage-memory "$bundle" "$INQUEST_HOME/identity" "${DAMAGE_ROUNDS:-40}"
}

# The text is in the memory part of `bundle`, and in nothing that a triage reader gets.
keeps_private() {
  plaintext_of memory >memory.tar
  grep -qaF -- "$1" memory.tar
  plaintext_of triage >triage.tar
  inquest show --json "$bundle" >private.json
  inquest stack --native "$bundle" >private.txt
  inquest report -o - "$bundle" >private.html
  label >private.label
  lacks "$1" triage.tar private.json private.txt private.html private.label
}
