#!/usr/bin/env bats
# Debian 13 on the newest kernel, with its systemd, containerd, Docker and podman, and a kubelet.
load ../helpers
load ../guest/guest
load system

# Usage: save_subject NAME FILE
save_subject() {
  printf 'FROM scratch\nCOPY subject-static /shop\nENTRYPOINT ["/shop"]\nCMD ["wait"]\n' |
    images build -q -t "$1" -f - "$BIN"
  images push -q "$1" "docker-archive:payload/$2:$1"
}

setup_file() {
  NO_GUEST=$(why_no_bootstrap mke2fs qemu-system-x86_64 buildah micromamba)
  export NO_GUEST
  [ -z "$NO_GUEST" ] || return 0
  cd "$BATS_FILE_TMPDIR" || return
  mkdir payload
  needs_conda kubernetes-node
  cp "$CONDA/bin/kubelet" "$BIN/subject-static" payload
  save_subject example.com/shop:1.4 shop.tar
  build_image node localhost/inquest:latest
  images push -q localhost/inquest docker-archive:payload/inquest.tar:localhost/inquest:latest
  python3 -B "$TESTS/system/pods.py" "$TESTS/../etc/kubernetes/inquest.yaml" payload/pods
  mkdir -p etc/docker
  echo '{"bridge": "none", "iptables": false, "ip6tables": false}' >etc/docker/daemon.json
  make_disk trixie containerd docker.io docker-cli podman uidmap dbus-user-session passwd procps
  KERNEL=newest boot containers --clock host --mem 2048 --cpus 2 --disk disk
}

# The bundle is of the shop, as the first process of its container.
has_shop() {
  shows '.capture.core == "complete" and .process.ns_pids[-1] == 1' '.process.container.id | length == 64' "$@"
}

@test "under systemd, the socket keeps a storm, and the crashes during an upgrade and the listener's death" {
  recorded install 0
  says 'enabled inquest-listen.socket'
  scene storm
  inquest list --json | holds 'length == 24' '[.[].program] | unique | length == 24'
  scene restarts
  inquest list --json | holds '[.[].program] | sort == ["killed", "upgraded"]'
}

@test "Docker's containers are named, with their logs" {
  for name in docker-crash docker-snapshot; do
    scene $name
    has_shop '.process.container | [.runtime, .name, .image] == ["docker", "shop", "example.com/shop:1.4"]'
    run -0 inquest logs "$bundle"
    says '^last-words$'
  done
  scene docker-crash
  finds null-dereference
  in_gdb bt
  says 'add_to_total .* at .*faults.c'
}

@test "podman's containers are named, with their logs" {
  for name in podman-crash podman-snapshot; do
    scene $name
    has_shop '.process.container | [.runtime, .name, .image] == ["podman", "shop", "example.com/shop:1.4"]'
    run -0 inquest logs "$bundle"
    says '^last-words$'
  done
}

@test "a rootless container is captured, and its user's word for its name is not taken" {
  for name in rootless-crash rootless-snapshot; do
    scene $name
    has_shop '.process | .uid == 1000 and (.container | .runtime == "podman" and .delegated and .name == null)'
  done
}

@test "a container of containerd alone is captured" {
  scene containerd-crash
  finds null-dereference '.capture.core == "complete" and .process.ns_pids[-1] == 1' '.process.cgroup == "/default/shop"'
}

@test "with /etc and /opt read-only, the DaemonSet's pod refuses a config without keys, and then proves itself" {
  recorded node-log 0
  says 'platform.keys.*holds no key' 'ok +test: a child crashed'
  recorded node-pattern 0
  says '^\|/run/inquest-node/inquest crash'
  recorded ready 0
}

@test "a pod's snapshot and crash are shipped under its names, for its namespace's readers" {
  scene pod shop
  run -3 inquest show "$bundle"
  cp "$KEYS/alpha" home/identity
  inquest list --json shop | holds '[.[].kind] == ["snapshot", "crash"]'
  finds null-dereference '.capture.rule == "payments"'
  has_shop '.process.container | [.runtime, .name, .pod_name, .namespace, .image] ==
    ["containerd", "api", "shop-node1", "payments", "example.com/shop:1.4"]'
  run -0 inquest logs "$bundle"
  says '^last-words$'
}

@test "the pod's end restores the node's crash handler, and keeps its signing key" {
  recorded node-restored 0
  [ "$output" = core ]
  recorded node-left 0
  says signing.key
  never_says '^inquest$' zz-inquest
}
