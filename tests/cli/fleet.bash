# What the tests of deduplication and rekeying share, for a folder and for an S3 server alike.
# The test sets `remote`, as rclone names it, and `remote_files`, the folder in which its files lie.
# shellcheck disable=SC2154

with_folder_remote() {
  needs rclone
  remote=$PWD/remote remote_files=$PWD/remote
}

# Usage: on HOST ARGUMENT...
on() {
  if [ ! -d "$1" ]; then
    mkdir "$1"
    printf '%s\n' '[readers]' "full = $PWD/old.pub" "escrow = $PWD/escrow.pub" '[store]' 'dedupe = yes' \
      'keep-free = 0' "ship-to = $remote" >"$1/inquest.conf"
    [ ! -e home/rclone.conf ] || cp home/rclone.conf "$1"
  fi
  INQUEST_HOME=$PWD/$1 inquest "${@:2}"
}

# Usage: crash_on HOST [STEP]...
crash_on() {
  [ -e old.pub ] || make_keys old new escrow
  run -139 on "$1" run -- "${PROGRAM:-subject}" "${@:2}" null
  bundle=${output##* }
}

bytes_in() {
  find "$1" -type f -printf '%s\n' | awk '{ sum += $1 } END { print sum + 0 }'
}

# Usage: each_debugs KEY COUNT
each_debugs() {
  local id
  [ "$(inquest list --from "$remote" --json | jq length)" = "$2" ]
  for id in $(inquest list --from "$remote" --json | jq -r '.[].id'); do
    run -0 inquest debug --from "$remote" -i "$1" "$id" -- -batch -ex bt
    says 'add_to_total .* at .*faults.c'
  done
}

ten_captures_cost_little() {
  for _ in 1 2 3 4 5; do crash_on first && crash_on second; done
  on first ship
  on second ship
  run -139 inquest run -r old.pub -o whole -- subject null
  echo "# ten captures take $(bytes_in "$remote_files") bytes on the remote, and one whole bundle $(bytes_in whole)" >&3
  [ $((2 * $(bytes_in "$remote_files"))) -le $((3 * $(bytes_in whole))) ]
  rm -r first second
  each_debugs old.key 10
}

# Usage: take_keys FOLDER...
# Does what a thief of old.key would: keeps each age header, and the identity of each object.
take_keys() {
  local file part
  mkdir taken
  while read -r file; do
    for part in memory binaries triage; do
      tar -xOf "$file" $part.tar.zst.age | LC_ALL=C sed -n '1,/^--- /p' >"taken/${file##*/}.$part"
    done
    tar -xOf "$file" binaries.tar.zst.age | age -d -i old.key | grep -ao 'AGE-SECRET-KEY-1.*' >>objects.key
  done < <(find "$@" -name '*.inquest')
}

# Usage: count_opened FOLDER...
# Prints how many parts and objects open with old.key, an old file key, or an old object's identity.
count_opened() {
  local file part
  while read -r file; do
    case $file in
      *.inquest*)
        for part in memory binaries triage; do
          tar -xOf "$file" $part.tar.zst.age >part.age
          age -d -i old.key -o /dev/null part.age && echo opened
          LC_ALL=C sed '1,/^--- /d' part.age | cat "taken/${file##*/}.$part" - | age -d -i old.key -o /dev/null && echo opened
        done
        ;;
      *) age -d -i objects.key -o /dev/null "$file" && echo opened ;;
    esac
  done < <(find "$@" -type f ! -path '*/state/*') 2>/dev/null | wc -l
}

rekey_shuts_the_old_key_out() {
  needs age
  for host in first first second; do crash_on $host; done
  on first ship
  on second ship
  take_keys "$remote_files"
  [ "$(count_opened first/store "$remote_files")" -gt 30 ]
  cat first/signing.pub second/signing.pub >hosts.pub
  inquest list --from "$remote" --reader old.pub --json | holds 'length == 3'

  run -0 on first rekey -i old.key --remove old.pub -r new.pub
  says 'rekeyed 2; copies that were taken before still open'
  run -0 inquest rekey --from "$remote" --trust hosts.pub -i old.key --remove old.pub -r new.pub
  says 'rekeyed 3'
  on first ship
  [ "$(count_opened first/store "$remote_files")" = 0 ]
  inquest list --from "$remote" --reader old.pub --json | holds 'length == 0'
  each_debugs new.key 3
  each_debugs escrow.key 3
}
