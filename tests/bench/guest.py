"""Crashes under each handler, in a guest: the time from the signal until the process is reaped."""
import collections
import json
import pathlib
import shutil
import statistics

from measure import row, shell

HERE = pathlib.Path(__file__).resolve().parent
WORK = {"heap-128": "128 MiB heap", "redis": "redis-server, 1.3 million keys",
        "reserved-1024": "1 GiB reserved"}
SYSTEMD = {"252": "bookworm", "257": "trixie"}


def unpack_systemd(version):
    """The peer is only unpacked, never installed."""
    root = pathlib.Path(f"root-{version}")
    shell(f"mkdir -p {root}/usr/lib {version}/usr/lib; ln -s usr/lib {root}/lib; "
          f"{HERE}/../../etc/unpack-debian {SYSTEMD[version]} amd64 {root} systemd-coredump; "
          f"mv {root}/usr/lib/x86_64-linux-gnu {version}/usr/lib; "
          f"mv {root}/usr/lib/systemd/systemd-coredump {root}/usr/bin/systemd-socket-activate "
          f"{version}; rm -r {version}/usr/lib/x86_64-linux-gnu/gconv")
    return version


def time_crashes(kernel, megabytes, plan, files=()):
    """The median seconds for each pair of a work and a handler."""
    pathlib.Path("plan").write_text("".join(f"{work} {handler}\n" for work, handler in plan * 3))
    programs = [shutil.which(name) for name in ("inquest", "subject", "redis-server", "redis-cli")]
    adds = " ".join(f"--add {file}" for file in (*programs, *files, "plan:/plan"))
    output = shell(f"GUEST_TIMEOUT=3600 {HERE}/../guest/boot --kernel {kernel} --mem {megabytes} "
                   f"--cpus 2 {adds} {HERE}/crash.sh")
    samples = collections.defaultdict(list)
    for line in output.splitlines():
        if line.startswith("result "):
            _, work, handler, ms = line.split()
            samples[work, handler].append(float(ms) / 1000)
    return {pair: statistics.median(times) for pair, times in samples.items()}


def crash():
    peers = [unpack_systemd(version) for version in SYSTEMD]
    plan = [(work, handler) for work in WORK for handler in (*peers, "ours")]
    times = time_crashes("6.12", 3072, plan, peers)
    for work, title in WORK.items():
        for peer in peers:
            row(f"Crash, {title}", f"systemd-coredump {peer}", times[work, peer],
                times[work, "ours"])
    for kernel in "6.1", "6.12":
        row(f"Crash, 1 TiB reserved, Linux {kernel}", None, None,
            *time_crashes(kernel, 1024, [("reserved-1048576", "ours")]).values())


def release():
    times = time_crashes("6.12", 6144, [("heap-768", "none"), ("heap-768", "ours"),
                                        ("heap-128", "ours"), ("heap-2048", "ours")])
    row("Crash, 768 MiB heap", "no handler", times["heap-768", "none"], times["heap-768", "ours"])
    row("Crash, 2 GiB heap", "of 128 MiB", times["heap-128", "ours"], times["heap-2048", "ours"])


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
