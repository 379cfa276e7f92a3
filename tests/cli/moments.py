"""Usage: python_moments.py PID COUNT

Stops busy.py at random moments, and prints how many captures were right, cut short and wrong. In a
right stack each frame is on a line of its function, and that line calls the next one. One thread
also has faulthandler print its stack before it runs on, and that must be the same.
"""
import ast
import collections
import ctypes
import json
import os
import pathlib
import random
import re
import signal
import subprocess
import sys
import time

SOURCE = (pathlib.Path(__file__).parent / "../subjects/runtimes/busy.py").read_text()
LINES = ["", *SOURCE.splitlines()]
RANGES = {node.name: range(node.lineno, node.end_lineno + 1)
          for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.FunctionDef)}
OUTERMOST = ("<module>", "_bootstrap")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def fits_source(frames):
    """Some instructions, such as those that end a handler, have no line."""
    own = [(name, line) for name, file, line in frames if file.endswith("busy.py")]
    return (frames[-1][0] in OUTERMOST and
            all(line is None or line in RANGES.get(name, [line]) for name, line in own) and
            all(line and callee in LINES[line] for (callee, _), (_, line) in zip(own, own[1:])))


def agrees(frames, theirs):
    """faulthandler also lists a frame that has not begun, on the line of its "def" or on none."""
    if len(theirs) == len(frames) + 1 and (theirs[0][2] is None or "def " in LINES[theirs[0][2]]):
        theirs = theirs[1:]
    return frames == theirs


def judge(thread, theirs):
    frames = [(f["function"], f["file"], f.get("line"))
              for f in thread["frames"] if "language" in f]
    if not thread["stack_complete"]:
        return "cut"
    if frames and fits_source(frames) and (theirs is None or agrees(frames, theirs)):
        return "right"
    print(f"ours   {frames}\ntheirs {theirs}", file=sys.stderr)
    return "wrong"


def resume_with_traceback(pid, tid):
    log = pathlib.Path("tracebacks")
    start = log.stat().st_size
    assert ctypes.CDLL(None).tgkill(pid, tid, signal.SIGUSR1) == 0
    os.kill(pid, signal.SIGCONT)
    while not (text := log.read_text()[start:]).endswith(tuple(f" {n}\n" for n in OUTERMOST)):
        os.kill(pid, 0)
        time.sleep(0.001)
    return [(name, file, int(line) if line.isdigit() else None)
            for file, line, name in re.findall(r'File "(/.*)", line (\S+) in (.*)', text)]


def is_stopped(pid):
    return all(b"\nState:\tT" in (task / "status").read_bytes()
               for task in pathlib.Path(f"/proc/{pid}/task").iterdir())


def judge_moment(pid):
    os.kill(pid, signal.SIGSTOP)
    while not is_stopped(pid):
        time.sleep(0.001)
    output_of("inquest", "snapshot", "--for", "0", "--max-pause", "10m", "--core", "none",
              "-o", "moment", str(pid))
    evidence = json.loads(output_of("inquest", "stack", "--json", "moment"))
    os.remove("moment")
    tid = evidence["runtime"].get("gil_holder_tid", pid)
    theirs = resume_with_traceback(pid, tid)
    verdicts = {judge(t, theirs if t["tid"] == tid else None) for t in evidence["threads"]}
    return next(verdict for verdict in ("wrong", "cut", "right") if verdict in verdicts)


def main(pid, count):
    counts = collections.Counter()
    random.seed(1)
    for _ in range(count):
        time.sleep(random.uniform(0.001, 0.02))
        counts[judge_moment(pid)] += 1
    print(json.dumps({verdict: counts[verdict] for verdict in ("right", "cut", "wrong")}))


main(*map(int, sys.argv[1:]))
