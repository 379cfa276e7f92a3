#!/usr/bin/env bats
# What an auditor and an erasure request need.
load ../helpers
load fleet

@test "rm --memory deletes only the memory, of bundles or an incident, in the store and on a remote" {
  with_folder_remote
  start
  for incident in one one other; do snap --incident $incident "$pid"; done
  inquest ship --to "$remote"
  for from in '' "--from=$remote"; do
    run -0 inquest rm ${from:+"$from"} --memory --incident one --reason 'request 17'
    [ -n "$from" ] || says 'a remote still has the memory of 2'
    inquest list ${from:+"$from"} --json | holds 'map(.parts | length) == [2, 2, 3]'
    id=$(inquest list ${from:+"$from"} --json | jq -r '.[0].id')
    run -1 inquest debug ${from:+"$from"} "$id"
    says 'memory part was erased'
    inquest verify ${from:+"$from"} --json "$id" | holds '.custody[-1] | [.type, .reason] == ["erase", "request 17"]'
    inquest rm ${from:+"$from"} --memory "$id"
    inquest stack ${from:+"$from"} "$id"
  done
  run -1 inquest rm --from "$remote" "${bundle##*/}" ffffffff
  inquest rm --from "$remote" --incident one
  inquest ship --to "$remote"
  [ "$(ls remote)" = "${bundle##*/}" ]
  inquest pin "$bundle"
  run -1 inquest rm --memory "$bundle"
  says pinned
}

@test "prune --from applies keep-memory to a remote" {
  with_folder_remote
  start
  snap "$pid"
  inquest ship --to "$remote"
  inquest prune --from "$remote" --json | holds 'length == 0'
  configure '[store]' 'keep-memory = 0s'
  inquest prune --from "$remote" --dry-run --json | holds '.[0].removed == "memory"'
  cmp "$bundle" remote/*
  inquest prune --from "$remote"
  inquest verify --from "$remote" --json "${bundle##*/}" | holds '.parts.memory.state == "removed" and .custody[-1].type == "expire"'
}

@test "share says what the reader will see, and --redact leaves out where and how the process ran" {
  needs_root
  needs age zstd
  make_keys vendor
  background env HOME=/home/secret-home python3 -c 'import mmap, socket
boot = open("/proc/sys/kernel/random/boot_id").read().strip().replace("-", "")
data = open(f"secret-host-{boot}.dat", "w+b", buffering=0)
data.write(bytes(8 << 20))
mapped = mmap.mmap(data.fileno(), 0)
mapped.read()
server = socket.create_server(("127.0.0.77", 0))
client = socket.create_connection(server.getsockname())
open("ready", "w")
client.recv(1)' secret-argument
  eventually test -e ready
  eventually grep -q '^State:.S' "/proc/$pid/status"
  bundle=$(unshare --uts sh -c "hostname secret-host.example.com && inquest snapshot --for 0 --max-pause 10m --incident on-secret-host $pid")
  export INQUEST_HOME=$PWD/sharer
  run -0 inquest share -i home/identity "$bundle" -r vendor.pub -o plain
  says 'new reader will see' 'memory: all that the process held' 'addresses of peers'
  run -2 inquest share -i home/identity "$bundle" -r vendor.pub --redact --parts memory -o redacted
  run -0 inquest share -i home/identity "$bundle" -r vendor.pub --redact -o redacted
  never_says 'memory:' 'addresses of peers'
  original=$(label | jq .id)
  for copy in plain redacted; do
    bundle=./$copy
    { cat $copy && plaintext_of triage vendor.key && plaintext_of binaries vendor.key; } >$copy.all
  done
  for secret in secret-host secret-argument secret-home 127.0.0.77 "$(tr -d - </proc/sys/kernel/random/boot_id)"; do
    grep -qaF "$secret" plain.all
    lacks "$secret" redacted.all
  done
  label | holds ".redacts == $original and .id != .redacts and .signer == \"$(tail -n 1 sharer/signing.pub)\""
  run -0 inquest show -i vendor.key ./redacted
  says 'redaction: host names'
  run -0 inquest stack -i vendor.key ./redacted
  says '<module>'
}

@test "reading commands and refused attempts are in the audit trail" {
  needs_root
  make_keys stranger
  crash subject say=words null 2>said
  INQUEST_HOME=$PWD/other crash subject null
  mv "$bundle" foreign
  mv crash.*.inquest b
  # The test has a /dev of its own.
  cat >commands <<'SCRIPT'
mkdir dev && mount --rbind /dev dev && mount -t tmpfs dev /dev && ln -s "$PWD"/dev/{null,urandom,fd} /dev
subject logger=/dev/log >audit.log &
until [ -S /dev/log ]; do sleep 0.01; done
for command in show stack logs heap timeline; do inquest $command ./b; done
inquest show -i stranger.key ./b
inquest open --trust home/signing.pub ./foreign opened
inquest diff ./b ./b
until grep -q action=diff audit.log; do sleep 0.01; done
kill $!
SCRIPT
  unshare --mount bash commands >/dev/null 2>&1
  output=$(cat audit.log)
  id=$(tar -xOf b label.json | jq -r .id)
  for action in show stack logs heap timeline; do says "action=$action .*bundle=\"$id\""; done
  says "action=refused .*bundle=\"$id\".*show: no key opens it" 'action=refused .*foreign.*open: its signer is not trusted'
}
