"""Usage: moments.py LANGUAGE PID COUNT

Stops that language's busy subject at random moments, and prints how many of its stacks were right,
cut short and wrong. In a right stack each frame is on a line of its function, that line names the
next function, and the first is where a thread begins. In Python, one thread also has faulthandler
print its stack before it runs on, and that must be the same.
"""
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

# `header` matches the line that begins a function. `holders` is the key of what has the stacks.
Subject = collections.namedtuple("Subject", "file header outermost holders count")
SUBJECTS = {
    "python": Subject("busy.py", r" *def (\w+)", ("<module>", "work"), "threads", 2),
    "go": Subject("busy.go", r"func (\w+)", ("main", "work"), "tasks", 2),
    "java": Subject("Busy.java", r"    \w[\w ]* (\w+)\(.*\{", ("main", "run"), "threads", 2),
    "javascript": Subject("busy.js", r"function\*? (\w+)", ("<anonymous>",), "threads", 1),
}
LANGUAGE, PID, COUNT = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
SUBJECT = SUBJECTS[LANGUAGE]
SOURCE = pathlib.Path(__file__).parent / "../subjects/runtimes" / SUBJECT.file
LINES = ["", *SOURCE.read_text().splitlines()]


def output_of(*command):
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def function_at(line):
    return next(match[1] for text in LINES[line::-1] if (match := re.match(SUBJECT.header, text)))


def is_in(function, line):
    return line is None or function in ("<module>", "<anonymous>") or function_at(line) == function


def calls(caller, line, callee):
    """Without a line, as in some optimised code, some function must lead from one to the other."""
    return callee in LINES[line] if line else leads_to(caller, callee, set())


def leads_to(caller, callee, seen):
    first = next(n for n, text in enumerate(LINES) if re.match(SUBJECT.header, text))
    words = {word for n in range(first, len(LINES)) if function_at(n) == caller
             for word in re.findall(r"\w+", LINES[n])}
    return callee in words or any(leads_to(word, callee, seen | words) for word in words - seen)


def fits_source(frames):
    own = [(name and name.split(".")[-1], line) for name, file, line in frames
           if file and file.endswith(SUBJECT.file)]
    return (own[-1][0] in SUBJECT.outermost and all(is_in(*frame) for frame in own) and
            all(calls(*caller, callee) for (callee, _), caller in zip(own, own[1:])))


def agrees(frames, theirs):
    """faulthandler also lists a frame that has not begun, on the line of its "def" or on none."""
    if len(theirs) == len(frames) + 1 and (theirs[0][2] is None or "def " in LINES[theirs[0][2]]):
        theirs = theirs[1:]
    return frames == theirs


def judge(holder, theirs):
    frames = [(f.get("function"), f.get("file"), f.get("line"))
              for f in holder["frames"] if "language" in f]
    if not holder["stack_complete"] or any(f.get("after_gap") for f in holder["frames"]):
        print(f"cut    {holder['frames'][:3]}", file=sys.stderr)
        return "cut"
    if fits_source(frames) and (theirs is None or agrees(frames, theirs)):
        return "right"
    print(f"ours   {frames}\ntheirs {theirs}", file=sys.stderr)
    return "wrong"


def resume_with_traceback(tid):
    log = pathlib.Path("tracebacks")
    start, deadline = log.stat().st_size, time.monotonic() + int(os.environ.get("PATIENCE_S", 600))
    assert ctypes.CDLL(None).tgkill(PID, tid, signal.SIGUSR1) == 0
    os.kill(PID, signal.SIGCONT)
    while not (text := log.read_text()[start:]).endswith((" <module>\n", " _bootstrap\n")):
        # faulthandler gives up at a frame that is being entered or left.
        if text.endswith(">\n") and text.splitlines()[-1].startswith("  <"):
            return None
        assert time.monotonic() < deadline, text
        time.sleep(0.001)
    return [(name, file, int(line) if line.isdigit() else None)
            for file, line, name in re.findall(r'File "(/.*)", line (\S+) in (.*)', text)]


def is_stopped():
    return all(b"\nState:\tT" in (task / "status").read_bytes()
               for task in pathlib.Path(f"/proc/{PID}/task").iterdir())


def judge_moment():
    os.kill(PID, signal.SIGSTOP)
    while not is_stopped():
        time.sleep(0.001)
    # With so little room, the bundle goes without its binaries, which would take most of the time.
    output_of("prlimit", "--fsize=500000", "inquest", "snapshot", "--for", "0",
              "--max-pause", "10m", "--core", "none", "-o", "moment", str(PID))
    evidence = json.loads(output_of("inquest", "stack", "--json", "moment"))
    os.remove("moment")
    tid = evidence["runtime"].get("gil_holder_tid", PID)
    theirs = resume_with_traceback(tid) if LANGUAGE == "python" else None
    os.kill(PID, signal.SIGCONT)
    busy = [holder for holder in evidence[SUBJECT.holders]
            if any(frame.get("file", "").endswith(SUBJECT.file) for frame in holder["frames"])]
    verdicts = [judge(holder, theirs if holder.get("tid") == tid else None) for holder in busy]
    # A stack that has lost all its frames is wrong, unless it says that it is cut short.
    if len(busy) < SUBJECT.count:
        cut = [h["frames"][:3] for h in evidence[SUBJECT.holders] if not h["stack_complete"]]
        print(f"lost   {cut}", file=sys.stderr)
        verdicts.append("cut" if cut else "wrong")
    return next(verdict for verdict in ("wrong", "cut", "right") if verdict in verdicts)


def main():
    counts = collections.Counter()
    random.seed(1)
    for _ in range(COUNT):
        time.sleep(random.uniform(0.001, 0.02))
        counts[judge_moment()] += 1
    print(json.dumps({verdict: counts[verdict] for verdict in ("right", "cut", "wrong")}))


main()
