#!/usr/bin/env bats
# Against rclone's own S3 server, through a relay that counts and can stall.
load ../helpers
load ../cli/fleet
load system

start_server() {
  background "$CONDA/bin/rclone" serve s3 --config /dev/null --addr "127.0.0.1:$server_port" \
    --auth-key tester,secret --quiet served
  server=$pid
  eventually curl -so /dev/null "http://127.0.0.1:$server_port"
}

with_server() {
  needs rclone curl
  needs_conda rclone
  local relay_port
  server_port=$(free_port) relay_port=$(free_port)
  mkdir -p served/evidence
  start_server
  background python3 -B "$TESTS/system/relay.py" "$relay_port" "$server_port" counts
  eventually test -s counts
  configure '[store]' 'ship-to = s3:evidence/prod' 'keep-free = 0'
  printf '%s\n' '[s3]' 'type = s3' 'provider = Other' 'access_key_id = tester' 'secret_access_key = secret' \
    "endpoint = http://127.0.0.1:$relay_port" >home/rclone.conf
  unset AWS_CA_BUNDLE
}

has_sent() {
  [ "$(cut -d' ' -f1 counts)" -ge "$1" ]
}

received() {
  cut -d' ' -f2 counts
}

# Starts ship, and returns when it is stalled in the middle of an upload.
ship_until_midway() {
  local limit=$(($(cut -d' ' -f1 counts) + 8000000))
  echo "$limit" >counts.limit
  background inquest ship >>shipped 2>>log
  shipper=$pid
  eventually has_sent "$limit"
}

arrive_whole_and_once() {
  with_server
  start noise=24
  for _ in 1 2 3; do snap "$pid"; done

  ship_until_midway
  uploader=$(pgrep -P "$shipper")
  kill -9 "$shipper"
  eventually sh -c "! grep -qs '^State:.[^Z]' /proc/$uploader/status"
  rm counts.limit
  inquest list --json | holds 'all(.shipped | not)'

  ship_until_midway
  kill -9 "$server"
  rm counts.limit
  eventually grep -q 'trying again' log
  inquest list --json | holds 'all(.shipped | not)'
  start_server
  wait "$shipper"

  diff -r --exclude state home/store served/evidence/prod
  [ "$(sort -u shipped | wc -l) $(wc -l <shipped)" = '3 3' ]
  inquest list --json | holds 'length == 3 and all(.shipped)'
  before=$(cut -d' ' -f1 counts)
  rm -r home/store/state/shipped
  inquest ship
  run ! has_sent $((before + 100000))
  inquest list --from s3:evidence --json | holds 'length == 3 and all(.parts | length == 3)'
}

@test "with ship and then the server killed midway, every bundle arrives whole, once" {
  arrive_whole_and_once
}

@test "the same holds with the newest rclone" {
  needs_conda rclone
  PATH=$CONDA/bin:$PATH arrive_whole_and_once
}

@test "show on a remote bundle of 1 GiB moves under 5 MB and its binaries" {
  with_server
  start noise=1024
  snap "$pid"
  [ "$(stat -c %s "$bundle")" -gt $((1 << 30)) ]
  binaries=$(label | jq .parts.binaries.size)
  inquest show --json "$bundle" | jq 'del(.bundle.path)' >local.json
  inquest ship
  before=$(received)
  inquest show --json --from s3:evidence/prod | jq 'del(.bundle.path)' | cmp - local.json
  moved=$(($(received) - before))
  echo "# show moved $moved bytes; the binaries part has $binaries" >&3
  [ "$moved" -lt $((5000000 + binaries)) ]
  inquest verify "s3:evidence/prod/${bundle##*/}"
}

with_s3_remote() {
  with_server
  # shellcheck disable=SC2034 # fleet.bash uses them
  remote=s3:evidence/prod remote_files=$PWD/served/evidence/prod
}

@test "ten captures on two hosts cost the bucket under one and a half bundles, and each debugs from there" {
  with_s3_remote
  ten_captures_cost_little
}

@test "after a rekey, neither the old key nor an old file key opens anything in the store or the bucket" {
  with_s3_remote
  rekey_shuts_the_old_key_out
}
