"""Usage: pods.py MANIFEST FOLDER

Does a kubelet's part: writes the ConfigMap's files, and an OCI config for each container of the
DaemonSet and for one that crashes. In the guest, FOLDER is /payload/pods and the image is /image.
"""
import json
import pathlib
import sys

import yaml

POD = "/kubepods/burstable/pod0f3a9c1e-1111-2222-3333-444455556666"
CAPABILITIES = """CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
    IPC_LOCK SYS_CHROOT SYS_PTRACE SYS_ADMIN SYS_NICE SYS_RESOURCE SYSLOG""".split()

objects = {each["kind"]: each for each in yaml.safe_load_all(open(sys.argv[1]))}
pod = objects["DaemonSet"]["spec"]["template"]["spec"]
folder = pathlib.Path(sys.argv[2])


def write(name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


def mount_of(mount):
    volume = next(each for each in pod["volumes"] if each["name"] == mount["name"])
    return {"destination": mount["mountPath"], "type": "bind",
            "source": volume.get("hostPath", {}).get("path", "/payload/pods/" + volume["name"]),
            "options": ["rbind", "ro" if mount.get("readOnly") else "rw"]}


def write_container(container, cgroup, has_host_pids, annotations):
    security = container.get("securityContext", {})
    capabilities = ["CAP_" + each for each in CAPABILITIES if security.get("privileged")]
    variables = [f"{each['name']}={each['value']}" for each in container.get("env", [])]
    namespaces = ["mount", "ipc", "uts", "network", "cgroup"] + ([] if has_host_pids else ["pid"])
    write(container["name"] + "/config.json", json.dumps({
        "ociVersion": "1.0.2",
        "hostname": container["name"],
        "annotations": annotations,
        "root": {"path": "/image", "readonly": security.get("readOnlyRootFilesystem", False)},
        "process": {
            "args": container["command"], "cwd": "/", "user": {"uid": 0, "gid": 0},
            "env": ["PATH=/usr/local/bin:/usr/bin", "HOME=/root", *variables],
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], capabilities)},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                   {"destination": "/remote", "type": "bind", "source": "/remote",
                    "options": ["bind"]},
                   *map(mount_of, container.get("volumeMounts", []))],
        "linux": {"cgroupsPath": cgroup, "namespaces": [{"type": each} for each in namespaces]}}))


for name, text in objects["ConfigMap"]["data"].items():
    write("config/" + name, text)
for each in pod["containers"]:
    write_container(each, "/inquest-" + each["name"], pod["hostPID"], {})
write_container({"name": "shop", "command": ["subject", "null"]}, f"{POD}/{'ab' * 32}", False, {
    "io.kubernetes.cri.container-name": "api", "io.kubernetes.cri.sandbox-name": "shop-7d9c",
    "io.kubernetes.cri.sandbox-namespace": "payments",
    "io.kubernetes.cri.image-name": "example.com/shop:1.4"})
