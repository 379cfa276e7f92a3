"""Usage: pods.py MANIFEST FOLDER

Writes static pods for a kubelet that has no API server: the DaemonSet's, and one that crashes. The
ConfigMap and the Secret become folders. In the guest, FOLDER is /payload/pods, and no pod has a
network of its own.
"""
import pathlib
import sys

import yaml

objects = {each["kind"]: each for each in yaml.safe_load_all(open(sys.argv[1]))}
spec = objects["DaemonSet"]["spec"]["template"]["spec"]
folder = pathlib.Path(sys.argv[2])


def write(name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


def write_pod(name, namespace, spec):
    for container in spec["containers"]:
        container["imagePullPolicy"] = "Never"
    write(name + ".yaml", yaml.safe_dump({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
        "spec": {**spec, "hostNetwork": True}}))


for name, text in objects["ConfigMap"]["data"].items():
    write("config/" + name, text)
write("rclone/rclone.conf", "[evidence]\ntype = alias\nremote = /remote\n")
for volume in spec["volumes"]:
    if volume.pop("configMap", None) or volume.pop("secret", None):
        volume["hostPath"] = {"path": "/payload/pods/" + volume["name"]}
spec["volumes"].append({"name": "remote", "hostPath": {"path": "/remote"}})
spec["containers"][1]["volumeMounts"].append({"name": "remote", "mountPath": "/remote"})
write_pod("inquest", "inquest", spec)
write_pod("shop", "payments", {"restartPolicy": "Never", "containers": [
    {"name": "api", "image": "example.com/shop:1.4",
     "args": ["say=last-words", "await=/go", "null"]}]})
