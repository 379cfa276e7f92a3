# Set the image and the ConfigMap's values first; docs/fleet.md says how.
apiVersion: v1
kind: Namespace
metadata:
  name: inquest
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: inquest
  namespace: inquest
data:
  platform.keys: |
    # Public keys, one per line: age1... or ssh-ed25519 ...
  inquest.conf: |
    [readers]
    full = platform.keys

    [store]
    ship-to = evidence:inquest

    [watch pods]
    cgroup = /kubepods*/*pod[0-9a-f]*
    cgroup = /kubepods*/*/*pod[0-9a-f]*
    when = oom-kill
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: inquest
  namespace: inquest
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: inquest
  template:
    metadata:
      labels:
        app.kubernetes.io/name: inquest
    spec:
      hostPID: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 300
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64 # delete this line if the image is built for arm64 too
      tolerations:
        - operator: Exists
      containers:
        - name: node
          image: localhost/inquest
          command: [inquest-node]
          env:
            - {name: INQUEST_HOME, value: /var/lib/inquest-node}
            - {name: INQUEST_STORE, value: /var/lib/inquest}
            - {name: INQUEST_CONFIG_MAP, value: /config}
          securityContext:
            privileged: true
          readinessProbe:
            exec: {command: [test, -e, /run/ready]}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: home, mountPath: /var/lib/inquest-node}
            - {name: config, mountPath: /config, readOnly: true}
        - name: ship
          image: localhost/inquest
          command: [inquest-shipper]
          env:
            - {name: INQUEST_HOME, value: /var/lib/inquest-node}
            - {name: INQUEST_STORE, value: /var/lib/inquest}
            - {name: RCLONE_CONFIG, value: /rclone/rclone.conf}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: home, mountPath: /var/lib/inquest-node, readOnly: true}
            - {name: store, mountPath: /var/lib/inquest}
            - {name: rclone, mountPath: /rclone, readOnly: true}
      volumes:
        - name: home
          hostPath: {path: /var/lib/inquest-node, type: DirectoryOrCreate}
        - name: store
          hostPath: {path: /var/lib/inquest, type: DirectoryOrCreate}
        - name: config
          configMap: {name: inquest}
        - name: rclone
          secret: {secretName: rclone, optional: true}
