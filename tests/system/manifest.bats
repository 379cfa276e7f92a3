#!/usr/bin/env bats
load ../helpers
load system

kubectl() {
  "$CONDA/bin/kubectl" --kubeconfig /dev/null --cache-dir cache --server "https://127.0.0.1:$port" \
    --certificate-authority certificates/apiserver.crt --token secret "$@"
}

@test "a real API server accepts the manifest, and refuses a mistyped one" {
  needs openssl
  needs_conda kubernetes-server kubernetes-client etcd
  port=$(free_port) etcd=http://127.0.0.1:$(free_port)
  openssl genrsa -out accounts.key 2048
  echo 'secret,tester,1,system:masters' >tokens
  background "$CONDA/bin/etcd" --data-dir etcd --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "http://127.0.0.1:$(free_port)" 2>etcd.log
  background "$CONDA/bin/kube-apiserver" --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates --allow-privileged \
    --token-auth-file tokens --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer inquest \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key 2>server.log
  eventually kubectl get --raw /readyz 2>/dev/null
  manifest=$TESTS/../etc/kubernetes/inquest.yaml
  run -0 kubectl apply --validate=strict --warnings-as-errors -f "$manifest"
  says 'daemonset.apps/inquest created'
  run -1 kubectl apply --validate=strict -f <(sed s/hostPID/hostPid/ "$manifest")
  says 'unknown field.*hostPid'
}
