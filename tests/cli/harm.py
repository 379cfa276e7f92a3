"""Kills captures, or fails their calls, and checks that no process or bundle comes to harm.

harm.py kill COUNT FLAG...
    Sends SIGKILL to COUNT snapshots, at random moments.
harm.py fail COMMAND KIND MOST FLAG...
    Fails each Nth call of a KIND (see tests/faults), or a sample of at most MOST of them. COMMAND
    is snapshot, run, import or crash.
"""
import json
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
PATIENCE_S = int(os.environ.get("PATIENCE_S", 180))  # only to end a hang


class Target:
    """A subject that checks its own registers, memory, signals and system calls."""

    def __init__(self, *steps):
        self.process = subprocess.Popen(["subject-static", *steps], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        self.check()
        self.first_fds = self.fds()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def children(self):
        return [child for task in pathlib.Path(f"/proc/{self.pid}/task").iterdir()
                for child in (task / "children").read_text().split()]

    def fds(self):
        return {fd.name for fd in pathlib.Path(f"/proc/{self.pid}").glob("task/*/fd/*")}

    def check(self):
        self.process.stdin.write(b"\n")
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "the target is stuck"
        answer = self.process.stdout.readline()
        assert answer.endswith(b" sigchld=0\n"), (answer, self.process.poll())
        deadline = time.monotonic() + PATIENCE_S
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
    assert capture.wait(PATIENCE_S) in (0, 1, -signal.SIGKILL), capture.returncode
    if tracer is not None:
        assert select.select([tracer], [], [], PATIENCE_S)[0], "the tracer lives on"
        os.close(tracer)
    target.check()
    assert target.fds() == target.first_fds, "the target is left with a descriptor"
    check_store()
    shutil.rmtree(STORE, ignore_errors=True)
    return was_there


def kill(count, *flags):
    kills = []
    for first in range(5):
        # The order in which the threads start decides which of them makes the clone.
        steps = [f"checks={first}", "serve=in-a-thread" if first < 4 else "serve"]
        with Target("heap=8", *steps) as target:
            results = [kill_once(target, flags, 0.05) for _ in range(int(count) // 5)]
            # On a busy machine the tracer is often gone before the signal is sent.
            while not any(results):
                assert len(results) < int(count) + 200, "no kill came while the tracer ran"
                results.append(kill_once(target, flags, 0.05))
            kills += results
    print(f"{len(kills)} kills, {sum(kills)} of them while the tracer ran")


def run_faulty(fault, *arguments, core=None):
    return subprocess.run(["inquest-faulty", *arguments], input=core, capture_output=True,
                          env=dict(os.environ, FAULT=fault, FAULT_CALLS="calls"),
                          timeout=PATIENCE_S)


def has_succeeded(result):
    """A command exits 0, or exits 1 with a message."""
    assert result.returncode in (0, 1), result
    assert result.returncode == 0 or result.stderr.startswith(b"inquest: "), result
    return result.returncode == 0


def try_snapshot(fault, flags, target):
    result = run_faulty(fault, "snapshot", "--for=0", "--max-pause=10m", *flags, str(target.pid))
    target.check()
    return has_succeeded(result)


def try_run(fault, flags):
    """Either the command never starts, or its child dies of its own signal and it goes on."""
    result = run_faulty(fault, "run", *flags, "--", "subject-static", "say=started", "child",
                        "noise=3", "threads=1", "null")
    if result.returncode == 125:
        assert result.stderr.startswith(b"inquest: ") and b"started" not in result.stderr, result
        return False
    assert (result.returncode, result.stdout) == (0, b"child signal 11\n"), result
    return b" is lost: " not in result.stderr


def try_import(fault, flags, _core):
    """The flags name the file to import: core or core.zst."""
    return has_succeeded(run_faulty(fault, "import", *flags))


def try_crash(fault, flags, core):
    """No process has this PID, so the handler takes all from the pipe."""
    return has_succeeded(run_faulty(fault, "crash", "P=4194303", "u=0", "g=0", "s=11", "d=1",
                                    *flags, core=core))


def output_of(*arguments):
    return subprocess.run(["inquest", *arguments], stdout=subprocess.PIPE, check=True).stdout


def make_core():
    """Writes ./core and ./core.zst, and returns the bytes of the first."""
    if not pathlib.Path("core").exists():
        subprocess.run(["inquest", "run", "-o", "crashed", "--", "subject-static", "noise=3",
                        "threads=1", "null"], stderr=subprocess.DEVNULL)
        output_of("open", "./crashed", "--core-only", "-o", "core")
        subprocess.run(["zstd", "-q", "core"], check=True)
    return pathlib.Path("core").read_bytes()


def check_bundle(bundle, core):
    """The bundle can be shown, and if it claims a whole core, it has one. Returns that claim."""
    output_of("show", bundle)
    if json.loads(output_of("list", "--json"))[0].get("core") != "complete":
        return False
    kept = output_of("open", bundle, "--core-only", "-o", "-")
    assert kept == core if core else kept.startswith(b"\x7fELF") and len(kept) > 3 << 20
    return True


def fail_once(attempt, fault, core):
    """Returns how many calls of the kind were made, whether the command succeeded, and whether it
    left a whole core."""
    try:
        succeeded = attempt(fault)
        bundles = check_store()
        assert len(bundles) == 1 if succeeded else len(bundles) <= 1, bundles
        is_whole = any([check_bundle(bundle, core) for bundle in bundles])
    except Exception:
        print("with FAULT=" + fault, file=sys.stderr)
        raise
    shutil.rmtree(STORE, ignore_errors=True)
    return struct.unpack("q", pathlib.Path("calls").read_bytes())[0], succeeded, is_whole


def fail_each(attempt, kind, most, core=None):
    fail_once(attempt, f"{kind}:0", core)  # makes the keys
    calls, succeeded, _ = fail_once(attempt, f"{kind}:0", core)
    assert calls > 0 and succeeded
    chosen = random.sample(range(1, calls + 1), min(calls, int(most)))
    results = {n: fail_once(attempt, f"{kind}:{n}", core) for n in chosen}
    fired = sum(made >= n for n, (made, _, _) in results.items())
    errors = sum(not succeeded for _, succeeded, _ in results.values())
    print(f"{fired} of {calls} calls failed in turn; {errors} gave an error")
    assert fired > 0
    # A bundle that could not be flushed to disk must not be published.
    assert kind != "fsync" or any(not is_whole for _, _, is_whole in results.values())


def fail(command, kind, most, *flags):
    if command == "snapshot":
        with Target("noise=3", "serve") as target:
            fail_each(lambda fault: try_snapshot(fault, flags, target), kind, most)
    elif command == "run":
        fail_each(lambda fault: try_run(fault, flags), kind, most)
    else:
        attempt, core = {"import": try_import, "crash": try_crash}[command], make_core()
        fail_each(lambda fault: attempt(fault, flags, core), kind, most, core)


random.seed(1)
{"kill": kill, "fail": fail}[sys.argv[1]](*sys.argv[2:])
