"""The stacks of a runtime, beside that runtime's own tool; and a count of the heap."""
import json
import os
import pathlib
import time

from measure import in_seconds, medians, row, running, seconds, shell

HERE = pathlib.Path(__file__).resolve().parent
SNAPSHOT = "inquest snapshot --for 0 --max-pause 1m -o out"


def oracle(name):
    """Debian has no py-spy, and its delve is old."""
    folder = pathlib.Path(os.environ.get("CONDA_FOLDER", "../conda")).resolve() / "oracles"
    shell(f"{HERE}/../runtimes/conda {folder} py-spy delve")
    return folder / "bin" / name


def compare(work, command, peer, peer_command, rounds=5):
    captures = {"full": [], "stacks": []}

    def figure_of(core, key):
        return sorted(capture[key] for capture in captures[core])[rounds // 2]

    def examine(core):
        taken = seconds(f"{SNAPSHOT} --core {core} {target.pid}")
        evidence = json.loads(shell("inquest show --json out"))
        assert evidence["runtime"] and all(gap["what"] != "runtime" for gap in evidence["gaps"]
                                           if core == "full"), evidence["gaps"]
        captures[core].append(evidence["capture"])
        return taken

    with running(*command) as target:
        assert target.stdout.readline() == "ready\n"
        theirs, whole, _ = medians(lambda: seconds(peer_command.format(pid=target.pid)),
                                   lambda: examine("full"), lambda: examine("stacks"),
                                   rounds=rounds)
    row(f"{work}: reading the stacks ({figure_of('full', 'examined_pages'):,} pages)", peer, theirs,
        figure_of("full", "examined_ms") / 1000)
    row("The whole snapshot", peer, theirs, whole)
    row(f"Its pause (with `--core stacks`: {in_seconds(figure_of('stacks', 'held_ms') / 1000)})",
        peer, theirs, figure_of("full", "held_ms") / 1000)


def python():
    compare("CPython, 1,000 threads", ["/usr/bin/python3", HERE / "subjects/threads.py", "1000"],
            "`py-spy dump`", f"{oracle('py-spy')} dump --pid {{pid}}")


def java():
    shell(f"javac -d . {HERE}/subjects/Threads.java")
    compare("HotSpot, 1,000 threads", ["java", "-Xmx64m", "Threads", "1000"],
            "`jstack`", "jstack {pid}")


def go():
    shell(f"GOCACHE=$PWD/cache go build -o goroutines {HERE}/subjects/goroutines.go")
    pathlib.Path("commands").write_text("goroutines -t\nexit\n")
    compare("Go, 100,000 goroutines", ["./goroutines", "100000"], "delve's `goroutines -t`",
            f"echo n | {oracle('dlv')} attach {{pid}} --check-go-version=false "
            "--allow-non-terminal-interactive --init commands >/dev/null", rounds=1)


def heap():
    """No tool counts a core's heap without symbols, so the peer is the cost of reading the core."""
    shell(f"g++ -O1 -s -pthread -o hoard {HERE}/../subjects/runtimes/hoard.cpp")
    with running("./hoard", "1024") as target:
        while not os.path.exists("ready"):
            time.sleep(0.1)
        shell(f"inquest snapshot --for 0 --max-pause 1m -o hoard.inquest {target.pid}")
    counted = json.loads(shell("inquest heap --json hoard.inquest"))["c++"]["count"]
    assert counted == (1024 << 13) + 30000, counted
    theirs, ours = medians(
        lambda: seconds("inquest open --core-only -o - hoard.inquest | cat >/dev/null"),
        lambda: seconds("inquest heap hoard.inquest"), rounds=3)
    row(f"`heap` of 1 GiB, in {counted:,} C++ objects", "`open --core-only`", theirs, ours)
