# What the tests of each language's stacks share.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and with the tests

SUBJECTS=$TESTS/subjects/runtimes
# The subjects put this in their messages and variables.
export CANARY=card-4000-1234-5678-9010-of-a-customer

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

# Usage: moments LANGUAGE COUNT TEST
# Judges the stacks of the busy subject `pid` at so many moments. The test is of their counts.
moments() {
  eventually test -e ready
  /usr/bin/python3 -B "$TESTS/cli/moments.py" "$1" "$pid" "$2" >counts
  holds "$3" <counts
}

# Usage: is_mostly_right LANGUAGE
is_mostly_right() {
  moments "$1" "${MOMENTS:-200}" '.wrong == 0 and .right >= 19 * .cut'
  echo "# $(cat counts)" >&3
}
