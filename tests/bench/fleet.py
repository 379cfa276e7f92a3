"""The benchmarks of a fleet's evidence. The remote is a folder, reached through rclone."""
import io
import json
import os
import pathlib
import subprocess
import tarfile

from measure import in_megabytes, medians, row, seconds, shell, size


def make_bundles(count):
    """Each is one crash's parts under a label of its own, which the host's key signs."""
    shell("inquest run --core none -o template -- subject-static null || true")
    with tarfile.open("template") as tar:
        members = {each.name: tar.extractfile(each).read() for each in tar}
    label = json.loads(members["label.json"])
    label["parts"] = {"triage": label["parts"]["triage"]}
    os.mkdir("labels")
    os.mkdir("remote")
    ids = [os.urandom(16).hex() for _ in range(count)]
    for n, each in enumerate(ids):
        pathlib.Path("labels", each).write_text(json.dumps(
            {**label, "id": each, "hostname": f"web-{n % 50}", "fingerprint": f"2:{n % 10:016x}"}))
    subprocess.run(["minisign", "-S", "-s", "../home/signing.key", "-m", *ids], cwd="labels",
                   check=True)
    for each in ids:
        files = {name: data for name, data in members.items() if name.startswith("triage")}
        for suffix in "", ".minisig":
            files["label.json" + suffix] = pathlib.Path("labels", each + suffix).read_bytes()
        name = f"remote/20260101T000000Z-subject-{each[:8]}.inquest"
        with tarfile.open(name, "w", format=tarfile.USTAR_FORMAT) as tar:
            for member, data in files.items():
                info = tarfile.TarInfo(member)
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))


def remote_listing():
    make_bundles(10000)
    for flags in "", " --group":
        command = f"inquest list --from $PWD/remote{flags}"
        row(f"`list{flags}` of 10,000 remote bundles, again", "the first time",
            *medians(lambda: seconds("rm -rf home/cache; " + command), lambda: seconds(command),
                     rounds=3))


def dedupe():
    crash = "run -- node -e 'process.abort()' || true"
    shell("inquest keygen -o key >key.pub")
    for host in "whole", "first", "second":
        os.mkdir(host)
        pathlib.Path(host, "inquest.conf").write_text(
            f"[readers]\nfull = ../key.pub\n[store]\ndedupe = {host != 'whole'}\n")
    row("A capture of node, whose binaries the store has", "without `dedupe`", *medians(
        *(lambda host=host: seconds(f"INQUEST_HOME={host} inquest {crash}")
          for host in ("whole", "first"))))
    for _ in range(5):
        shell(f"INQUEST_HOME=second inquest {crash}")
    for host in "first", "second":
        shell(f"INQUEST_HOME={host} inquest ship --to ./remote")
    row("Ten of those from two hosts, on the remote", "one whole bundle",
        size(next(pathlib.Path("whole/store").glob("*.inquest"))),
        sum(size(each) for each in pathlib.Path("remote").rglob("*") if each.is_file()),
        in_megabytes)
