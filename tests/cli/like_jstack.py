"""Usage: like_jstack.py DUMP <EVIDENCE

Compares the threads in the evidence with those in jstack's output: their names, states, frames, and
the locks that they wait for. Prints how many are the same and how many differ.
"""
import json
import re
import sys

THREAD = re.compile(r'^"(.*)" #\d+ .*? nid=(\w+) .*\n'
                    r' +java.lang.Thread.State: (\w+).*\n((?:\t.*\n)*)',
                    re.M)
CALL = re.compile(r"^\tat (\S+?)\((?:.*/)?(.*?)(?::(\d+))?\)$", re.M)
WAIT = re.compile(r"- (?:waiting to lock|parking to wait for|waiting on) +<(0x\w+)> \(a ([^ )]+)")


def their_frames(body):
    """jstack names no file for a native method, and gives the address of a lambda's class."""
    return [(re.sub(r"/(0x)?[0-9a-f]+\.", ".", function), file if line else None,
             int(line) if line else None) for function, file, line in CALL.findall(body)]


def theirs_of(name, state, body):
    wait = WAIT.search(body)
    return name, state, their_frames(body), wait and (int(wait[1], 16), wait[2])


def ours_of(thread, has_wait):
    wait = thread.get("waits_for", {})
    return (thread.get("runtime_name"), thread.get("runtime_state"),
            [(f["function"], f["file"] if "line" in f else None, f.get("line"))
             for f in thread["frames"] if "language" in f],
            has_wait and "lock" in wait and (int(wait["lock"], 16), wait.get("type")))


def main(dump):
    threads = {t.get("ns_tid", t["tid"]): t for t in json.load(sys.stdin)["threads"]}
    counts = {"same": 0, "different": 0}
    for name, tid, state, body in THREAD.findall(open(dump, encoding="utf-8").read()):
        if not body.startswith("\tat "):
            continue
        thread, theirs = threads[int(tid, 0)], theirs_of(name, state, body)
        ours = ours_of(thread, theirs[-1])
        is_same = thread["stack_complete"] and ours == theirs
        counts["same" if is_same else "different"] += 1
        if not is_same:
            print(f"ours   {ours} {thread['stack_complete']}\ntheirs {theirs}", file=sys.stderr)
    print(json.dumps(counts))


main(sys.argv[1])
