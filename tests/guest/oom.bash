# For the scenes that "outcome" in scripts/oom.sh has kept.
# shellcheck disable=SC2154

# Opens the scene, in which the kernel must have killed nothing.
harmless() {
  recorded "$1" 1
  [ "$output" = 0 ]
  scene "$@"
}
