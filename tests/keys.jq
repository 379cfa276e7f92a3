# Prints "OBJECT KEY" for each key in a JSON document, such as ".process.fds[] kind". A finding goes
# by its id, and a key that is the process's own text becomes "*".
def any_key: with_entries(.key = "*");

if type == "object" then
  if .findings then .findings |= (map({key: .id, value: .}) | from_entries) else . end
  | if .process.env then .process.env |= any_key else . end
  | if .process.memory.by_name then .process.memory.by_name |= any_key else . end
else . end
| paths
| select(.[-1] | type == "string")
| (.[:-1] | map(if type == "number" then "[]" else "." + . end) | join("")) as $object
| "\(if $object == "" then "." else $object end) \(.[-1])"
