"""The benchmarks that need no guest."""
import contextlib
import json
import os
import pathlib
import socket
import subprocess
import threading
import time

from measure import (in_megabytes, longest_gap, medians, row, running, seconds, shell,
                     size, subject)

SNAPSHOT = "inquest snapshot --for 0 --require-core -o out"
METHODS = {"": "copy", "--fork": "fork", "--low-pause": "precopy"}


def pause_under(command, gap):
    shell("rm -rf out*; sync")
    gap()
    shell(command)
    return gap()


def snapshot_pause(pid, gap, mode=""):
    """A snapshot counts only if it has used the method that was asked for."""
    longest = pause_under(f"{SNAPSHOT} {mode} {pid}", gap)
    capture = json.loads(shell("inquest show --json out"))["capture"]
    assert capture["method"] == METHODS[mode], capture
    return longest


def compare_pauses(work, pid, gap, modes):
    theirs, *ours = medians(lambda: pause_under(f"gcore -o out {pid}", gap),
                            *(lambda m=mode: snapshot_pause(pid, gap, m) for mode in modes))
    for mode, figure in zip(modes, ours):
        row(f"Pause, {work}" + (f", `{mode}`" if mode else ""), "gcore", theirs, figure)


def pause():
    # After a fork, the first copy also takes a fault for each page.
    for modes in [""], ["--fork", "--low-pause"]:
        with subject("heap=1024", "tick") as target:
            compare_pauses("1 GiB heap", target.pid, lambda: longest_gap(target), modes)
    with subject("heap=1024", "tick=mmap") as target:
        compare_pauses("1 GiB heap, for a thread that calls mmap", target.pid,
                       lambda: longest_gap(target), ["--fork", "--low-pause"])


def compare_subjects(steps, peer_steps, mode=""):
    with subject(*peer_steps) as theirs, subject(*steps) as ours:
        return medians(*(lambda t=target: snapshot_pause(t.pid, lambda: longest_gap(t), mode)
                         for target in (theirs, ours)))


def large():
    for tick, title in ("tick", ""), ("tick=mmap", ", for a thread that calls mmap"):
        row(f"Pause, 8 GiB heap{title}, `--low-pause`", "of 1 GiB",
            *compare_subjects(["heap=8192", tick], ["heap=1024", tick], "--low-pause"))


def peak_memory(*arguments):
    shell("rm -f out")
    capture = subprocess.Popen([*SNAPSHOT.split(), *map(str, arguments)],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(capture.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


def fragments():
    steps = ["fragments=1100", "tick"], ["zeros=1100", "tick"]
    row("Pause, 1,100 MiB with a hole after each page", "dense", *compare_subjects(*steps))
    with subject(*steps[0]) as ours, subject(*steps[1]) as theirs:
        row("Our peak RSS in it", "dense", peak_memory(theirs.pid), peak_memory(ours.pid),
            in_megabytes)


def threads():
    with subject("threads=1000", "tick") as target:
        compare_pauses("1,000 threads", target.pid, lambda: longest_gap(target), [""])
    with subject("threads=10000") as target:
        row("Our peak RSS, 10,000 threads", None, None, peak_memory(target.pid), in_megabytes)


def reserved():
    with subject("reserve=8192") as target:
        theirs = seconds(f"gcore -o out {target.pid}")
        their_size = size(f"out.{target.pid}")
    with subject("reserve=8192") as target:
        ours, = medians(lambda: seconds(f"{SNAPSHOT} {target.pid}"))
    row("Whole snapshot, 8 GiB reserved", "gcore", theirs, ours)
    row("Its size", "gcore", their_size, size("out"), in_megabytes)


def compare_sealing(work, pid):
    shell(f"{SNAPSHOT} {pid}; inquest open out --core-only -o core")
    key = shell("age-keygen -y home/identity")
    pipeline = f"zstd -1 -T0 <core | age -r {key}"
    row(f"`import`, {work}", "`zstd -1 -T0 \\| age`, `sync`",
        *medians(lambda: seconds(f"{pipeline} >out; sync out"),
                 lambda: seconds("inquest import -o out core")))
    shell(f"mv out bundle; {pipeline} >theirs")
    ours = json.loads(shell("tar -xOf bundle label.json"))["parts"]["memory"]["size"]
    row("Its memory part", "the same", size("theirs"), ours, in_megabytes)
    row("`open` of it", "`age -d \\| zstd -d`",
        *medians(lambda: seconds("age -d -i home/identity theirs | zstd -d -o out"),
                 lambda: seconds("inquest open bundle out")))


def seal():
    with subject("heap=1024") as target:
        compare_sealing("1 GiB heap", target.pid)


class Pinger(threading.Thread):
    """Stands in for a ticking thread: the longest wait for an answer is the pause."""

    def __init__(self):
        super().__init__(daemon=True)
        self.longest = 0
        self.start()

    def run(self):
        with socket.socket(socket.AF_UNIX) as server:
            server.connect("redis")
            try:
                while True:
                    start = time.perf_counter()
                    server.sendall(b"PING\r\n")
                    server.recv(16)
                    self.longest = max(self.longest, time.perf_counter() - start)
                    time.sleep(0.0005)
            except OSError:
                pass

    def gap(self):
        time.sleep(0.01)
        longest, self.longest = self.longest, 0
        return longest


def redis():
    with running("redis-server", "--port", "0", "--unixsocket", "redis", "--save", "",
                 "--enable-debug-command", "yes") as server:
        shell("until redis-cli -s redis ping; do sleep 0.1; done; "
              "redis-cli -s redis debug populate 11000000")
        gap = Pinger().gap
        compare_pauses("redis-server, 11 million keys", server.pid, gap, METHODS)
        # The keys exist before the first round, so that the server's size stays the same.
        load = "redis-benchmark -s redis -q -t set,get -r 1000000 -n 1000000"
        shell(f"{load} -P 100 -n 5000000")
        with running("sh", "-c", f"exec {load} -l >/dev/null"):
            compare_pauses("the same under `redis-benchmark`", server.pid, gap, METHODS)
        compare_sealing("that redis-server", server.pid)


def stream(gibibytes):
    with subject(f"heap={gibibytes * 1024}") as target:
        start = time.perf_counter()
        peak = peak_memory("--staging", 0, "--max-pause", "max", target.pid)
        elapsed = time.perf_counter() - start
    os.unlink("out")
    return elapsed, peak


def scale():
    small, large = stream(1), stream(10)
    row("Snapshot of 10 GiB, `--staging 0`", "of 1 GiB", small[0], large[0])
    row("Our peak RSS in it", "of 1 GiB", small[1], large[1], in_megabytes)
    for name, step in ("small", "noise=1"), ("large", "noise=10240"):
        with subject(step) as target:
            shell(f"{SNAPSHOT} --staging 0 --max-pause max {target.pid}; mv out {name}")
    row("`show` of a 10 GiB bundle", "of a small one",
        *medians(lambda: seconds("inquest show small"), lambda: seconds("inquest show large")))


def listing():
    # The links take no room, but count in full.
    shell("mkdir home; printf '[store]\\nmax-use = max\\nkeep = max\\nkeep-memory = max\\n' "
          ">home/inquest.conf")
    with subject() as target:
        bundle = shell(f"inquest snapshot --for 0 {target.pid}")
    for n in range(9999):
        os.link(bundle, f"home/store/20260101T000000Z-subject-{n:08x}.inquest")
    row("`list` of 10,000 bundles", None, None, *medians(lambda: seconds("inquest list")))

    def streamed_into(store):
        path = shell(f"inquest snapshot --for 0 --staging 0 --store {store} {target.pid}")
        held_ms = json.loads(shell(f"inquest show --json {path}"))["capture"]["held_ms"]
        os.unlink(path)
        return held_ms / 1000

    with subject("noise=200") as target:
        row("Pause, 200 MiB streamed into that store", "into an empty one",
            *medians(lambda: streamed_into("empty"), lambda: streamed_into("home/store")))


def watch():
    def use(pid):
        ns = int(pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()[0])
        status = pathlib.Path(f"/proc/{pid}/status").read_text()
        folder = f"/dev/shm/inquest-history-{os.getuid()}" if os.getuid() else "/run/inquest"
        rings = pathlib.Path(folder).glob(f"*.{pid}")
        return ns, int(status.split("VmRSS:")[1].split()[0]) * 1024 + sum(map(size, rings))

    with contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(subject("name=bench-watched"))
        watcher = stack.enter_context(running("inquest", "watch", "--name", "bench-watched",
                                              "--when", "cpu > 90% for 5s or memory > 1G"))
        time.sleep(10)
        before = use(watcher.pid)
        time.sleep(60)
        after = use(watcher.pid)
        watcher.terminate()
        watcher.wait()
    row("Watching 100 processes: share of a core", None, None, (after[0] - before[0]) / 60e9,
        lambda share: f"{share:.2%}")
    row("Its memory with the rings, after 70 s", "after 10 s", before[1], after[1], in_megabytes)


def overhead():
    """How much longer a fixed piece of work takes while it is observed."""
    def work_under(target, observer):
        command = observer.format(pid=target.pid).split() if observer else ["sleep", "60"]
        shell("rm -rf out*")
        with running(*command) as process:
            time.sleep(0.3)
            print(file=target.stdin, flush=True)
            elapsed = float(target.stdout.readline()) / 1000
            process.terminate()
            process.wait()
        if "inquest" in observer:
            evidence = json.loads(shell("inquest show --json out"))
            assert evidence.get("profile", {}).get("samples") or evidence["trace"]["events"]
        return elapsed

    # tracefs is mounted where only that one command sees it.
    pathlib.Path("tracing").write_text(
        'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@" 2>/dev/null')
    snapshot = "unshare -m sh tracing inquest snapshot --for 1m --core none -o out {pid}"
    with running("subject", "time-work=cpu") as target:
        alone, profiled = medians(lambda: work_under(target, ""),
                                  lambda: work_under(target, f"{snapshot} --profile"), rounds=41)
    row("A fixed computation under `--profile`", "unobserved", alone, profiled,
        lambda value: f"{value * 1000:.1f} ms")
    with running("subject", "time-work=syscalls") as target:
        alone, theirs, ours = medians(
            lambda: work_under(target, ""),
            lambda: work_under(target, "strace -qq -f -o out -p {pid}"),
            lambda: work_under(target, f"{snapshot} --trace syscalls"))
    row("Time added to 200,000 calls by `--trace syscalls`", "`strace -f`", theirs - alone,
        ours - alone)
