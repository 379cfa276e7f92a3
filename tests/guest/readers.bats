#!/usr/bin/env bats
# kernels: 6.12
load ../helpers
load guest

setup_file() {
  boot readers
}

# Usage: each_holds PREFIX COUNT FILTER
# There are so many answers of "inquest doctor" under that prefix, and the filter holds for each.
each_holds() {
  local file
  needs_guest
  local files=("$OUT/$1"*.out)
  [ ${#files[@]} = "$2" ]
  for file in "${files[@]}"; do holds "$3" <"$file" || { echo "$file"; return 1; }; done
}

@test "a pod gets its team's readers whatever else its state file holds" {
  each_holds odd- 5 '.rule == "pay" and .process.container.pod_name == "api-1"'
}

@test "a pod gets its team's readers wherever its runtime keeps its state" {
  each_holds place- 5 '.rule == "pay"'
  each_holds mounted-other 1 '.rule == null'
}

@test "a rule that may match a pod with no readable names is named by doctor, and in a gap" {
  each_holds unsure- 6 '.rule == null and (.why[0] | contains("may match pay/*"))'
  scene open
  has_gap rule 'rule pay. may match'
  has_gap container 'state file was not found'
  shows '.capture.core == "stacks"'
}

@test "with fail-closed, only those who would read the bundle either way can" {
  scene closed
  for key in owner alpha; do run -3 inquest show -i "$KEYS/$key" "$bundle"; done
  inquest show -i "$KEYS/oncall" "$bundle"
  run -3 inquest open -i "$KEYS/oncall" "$bundle" --core-only -o core
  inquest open -i "$KEYS/escrow" "$bundle" --core-only -o core
  scene closed-to-all
  label | holds '.degraded == "no-readers" and (.parts | length) == 0'
}

@test "a delegated cgroup cannot imitate a container, a pod or a unit" {
  each_holds imitation- 15 '.rule == null and .process.unit != "pay.service"'
  scene imitation
  shows '.process.container.delegated'
  has_gap rule 'others than root'
  label | holds 'has("container") | not'
}

@test "a rule still matches a container beneath its runtime's unit, or of the user that it names" {
  each_holds beneath-runtime 1 '.rule == "pay"'
  each_holds rootless 1 '.rule == "pay"'
}
