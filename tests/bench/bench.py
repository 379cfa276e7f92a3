"""Usage: bench.py BUILD [NAME]...

Runs inquest and a peer in turn on the same work, and prints the medians and their ratio as a
table. docs/performance.md describes the method. Run it as root, with 16 GiB of memory and 20 GiB
of disk to spare.
"""
import os
import pathlib
import sys
import tempfile

import fleet
import guest
import local
import runtimes

BENCHES = {
    "pause": local.pause,
    "large": local.large,
    "fragments": local.fragments,
    "threads": local.threads,
    "reserved": local.reserved,
    "seal": local.seal,
    "redis": local.redis,
    "scale": local.scale,
    "list": local.listing,
    "remote-list": fleet.remote_listing,
    "dedupe": fleet.dedupe,
    "watch": local.watch,
    "overhead": local.overhead,
    "python": runtimes.python,
    "java": runtimes.java,
    "go": runtimes.go,
    "heap": runtimes.heap,
    "crash": guest.crash,
    "release": guest.release,
    "notice": guest.notice,
}


def main(build, *names):
    build = pathlib.Path(build).resolve()
    os.environ["PATH"] = f"{build}:{build}/subjects:{os.environ['PATH']}"
    print("| Work | Peer | Its figure | Ours | Ratio |\n|---|---|---|---|---|", flush=True)
    for name in names or BENCHES:
        with tempfile.TemporaryDirectory(dir=build) as folder:
            os.chdir(folder)
            os.environ["INQUEST_HOME"] = f"{folder}/home"
            BENCHES[name]()
            os.chdir(build)


main(*sys.argv[1:])
