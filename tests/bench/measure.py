"""Timing commands, and printing the table."""
import contextlib
import pathlib
import statistics
import subprocess
import time

ROUNDS = 5


def shell(command):
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.strip()


def seconds(command):
    """Earlier output is deleted and flushed first, so that no run pays for the one before."""
    shell("rm -rf out*; sync")
    start = time.perf_counter()
    shell(command)
    return time.perf_counter() - start


def medians(*measures, rounds=ROUNDS):
    """Takes the measures in turn, so that a busy moment of the machine falls on all of them."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def size(path):
    return pathlib.Path(path).stat().st_size


def in_seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def in_megabytes(value):
    return f"{value / 1e6:.4g} MB"


def row(work, peer, theirs, ours, unit=in_seconds):
    if theirs is None:
        print(f"| {work} | | | {unit(ours)} | |", flush=True)
    else:
        print(f"| {work} | {peer} | {unit(theirs)} | {unit(ours)} | {ours / theirs:.2g} |",
              flush=True)


@contextlib.contextmanager
def running(*command):
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def longest_gap(subject):
    """The longest that the subject's ticking thread has waited since it was last asked."""
    print(file=subject.stdin, flush=True)
    return int(subject.stdout.readline().split()[0].split("=")[1]) / 1e6


@contextlib.contextmanager
def subject(*steps):
    with running("subject", *steps, "serve") as process:
        longest_gap(process)
        yield process
