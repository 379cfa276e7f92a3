"""Crashes under each handler, in a guest: the time from the signal until the process is reaped."""
import collections
import json
import pathlib
import shutil
import statistics

from measure import row, shell

HERE = pathlib.Path(__file__).resolve().parent
WORK = {"heap": "128 MiB heap", "redis": "redis-server, 1.3 million keys",
        "reserved": "1 GiB reserved", "vast": "1 TiB reserved"}


def crash():
    # The peer is only unpacked, never installed.
    shell("apt-get download systemd-coredump libsystemd-shared systemd; "
          "for deb in *.deb; do dpkg -x $deb peer; done")
    libraries = pathlib.Path("peer/usr/lib/x86_64-linux-gnu/systemd").resolve()
    files = [shutil.which(name) for name in ("inquest", "subject", "redis-server", "redis-cli")]
    files += ["peer/lib/systemd/systemd-coredump", "peer/usr/bin/systemd-socket-activate",
              f"{libraries}:/usr/lib/x86_64-linux-gnu/systemd"]
    adds = " ".join(f"--add {file}" for file in files)
    for kernel in "6.1", "6.12":
        samples = collections.defaultdict(list)
        output = shell(f"LD_LIBRARY_PATH={libraries} GUEST_TIMEOUT=1800 {HERE}/../guest/boot "
                       f"--kernel {kernel} --mem 3072 --cpus 2 {adds} {HERE}/crash.sh")
        for line in output.splitlines():
            if line.startswith("result "):
                _, work, handler, ms = line.split()
                samples[work, handler].append(float(ms) / 1000)
        for work, title in WORK.items():
            theirs = samples[work, "peer"]
            row(f"Crash, {title}, Linux {kernel}", "systemd-coredump",
                statistics.median(theirs) if theirs else None,
                statistics.median(samples[work, "ours"]))


def notice():
    adds = " ".join(f"--add {shutil.which(name)}" for name in ("inquest", "subject"))
    shell(f"{HERE}/../guest/boot --kernel 6.12 --cpus 2 --out out {adds} {HERE}/notice.sh")
    for kind, title in ("oom", "an OOM kill"), ("psi", "memory pressure"):
        delays = []
        for bundle in pathlib.Path("out", kind).glob("*.inquest"):
            evidence = json.loads(shell(f"inquest show --json -i out/identity {bundle}"))
            delays.append(evidence["time"]["monotonic_ns"] -
                          evidence["capture"]["trigger"]["monotonic_ns"])
        row(f"From the notice of {title} to the capture, in the guest", None, None,
            statistics.median(delays) / 1e9)
