"""Does to a capture what a bad day would, and checks that its target comes to no harm.

harm.py kill COUNT FLAG...     SIGKILLs snapshots at random moments
harm.py fail KIND MOST FLAG... fails each Nth call of a kind, or a sample of at most MOST of them
"""
import os
import pathlib
import random
import select
import shutil
import signal
import struct
import subprocess
import sys
import time

STORE = pathlib.Path(os.environ["INQUEST_HOME"], "store")


class Target:
    """A subject that checks its own registers, memory, signals and system calls."""

    def __init__(self, *steps):
        self.process = subprocess.Popen(["subject-static", *steps], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        self.check()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def children(self):
        return [child for task in pathlib.Path(f"/proc/{self.pid}/task").iterdir()
                for child in (task / "children").read_text().split()]

    def check(self):
        self.process.stdin.write(b"\n")
        assert select.select([self.process.stdout], [], [], 20)[0], "the target is stuck"
        answer = self.process.stdout.readline()
        assert answer.endswith(b" sigchld=0\n"), (answer, self.process.poll())
        deadline = time.monotonic() + 20
        while self.children():
            assert time.monotonic() < deadline, "the target is left with a child"
            time.sleep(0.01)


def check_store():
    bundles = list(STORE.glob("*.inquest"))
    for bundle in bundles:
        subprocess.run(["inquest", "verify", bundle], stdout=subprocess.DEVNULL, check=True)
    return bundles


def find_tracer(capture):
    """Waits for the process that stops the target, since only then is there any risk."""
    children = pathlib.Path(f"/proc/{capture.pid}/task/{capture.pid}/children")
    while capture.poll() is None:
        for child in children.read_text().split():
            try:
                return os.pidfd_open(int(child))
            except ProcessLookupError:
                pass
    return None


def kill_once(target, flags, window):
    """Returns whether the tracer was there to be killed."""
    capture = subprocess.Popen(["inquest", "snapshot", "--for=0", *flags, str(target.pid)],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    tracer = find_tracer(capture)
    end = time.perf_counter() + window * random.random() ** 3
    while time.perf_counter() < end:
        pass
    victims = random.choice(["tracer", "command", "tracer command"])
    was_there = tracer is not None and not select.select([tracer], [], [], 0)[0]
    if was_there and "tracer" in victims:
        try:
            signal.pidfd_send_signal(tracer, signal.SIGKILL)
        except ProcessLookupError:
            pass
    if "command" in victims:
        capture.kill()
    assert capture.wait(60) in (0, 1, -signal.SIGKILL), capture.returncode
    if tracer is not None:
        assert select.select([tracer], [], [], 20)[0], "the tracer lives on"
        os.close(tracer)
    target.check()
    check_store()
    shutil.rmtree(STORE, ignore_errors=True)
    return was_there


def kill(count, *flags):
    hits = 0
    for first in range(5):
        # Which thread a clone is made by depends on the order in which they start.
        steps = [f"checks={first}", "serve=in-a-thread" if first < 4 else "serve"]
        with Target("heap=8", *steps) as target:
            hits += sum(kill_once(target, flags, 0.05) for _ in range(int(count) // 5))
    print(f"{count} kills, {hits} of them while the tracer ran")
    assert hits > 0


def fail_once(target, fault, flags):
    """Returns how many calls of the kind were made, and the exit status."""
    environment = dict(os.environ, FAULT=fault, FAULT_CALLS="calls")
    result = subprocess.run(["inquest-faulty", "snapshot", "--for=0", *flags, str(target.pid)],
                            env=environment, capture_output=True, timeout=60)
    target.check()
    bundles = check_store()
    if result.returncode == 0:
        assert len(bundles) == 1, (fault, result)
        subprocess.run(["inquest", "show"], stdout=subprocess.DEVNULL, check=True)
    else:
        assert result.returncode == 1 and result.stderr.startswith(b"inquest: "), (fault, result)
    shutil.rmtree(STORE, ignore_errors=True)
    return struct.unpack("q", pathlib.Path("calls").read_bytes())[0], result.returncode


def fail(kind, most, *flags):
    with Target("noise=3", "serve") as target:
        fail_once(target, f"{kind}:0", flags)  # makes the keys
        calls, status = fail_once(target, f"{kind}:0", flags)
        assert calls > 0 and status == 0
        chosen = random.sample(range(1, calls + 1), min(calls, int(most)))
        errors = sum(fail_once(target, f"{kind}:{n}", flags)[1] for n in chosen)
    print(f"{kind}: {len(chosen)} of {calls} calls failed in turn; {errors} gave an error")


random.seed(1)
{"kill": kill, "fail": fail}[sys.argv[1]](*sys.argv[2:])
