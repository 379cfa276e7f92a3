"""Usage: like_node.py STACK... <EVIDENCE

Each file has a stack that stack_of.js has written. Prints how many are those of some thread, and
how many of those threads' frames are inlined, or have no line.
"""
import json
import sys


def frames_beyond_recorder(thread):
    frames = [f for f in thread["frames"] if "language" in f and "file" in f]
    names = [f["function"] for f in frames]
    return frames[names.index("recordAndBlock") + 1:] if "recordAndBlock" in names else []


def is_same(frame, call):
    """Error.stack prefers the name that a function was given at run time, which we do not read."""
    function, file, line = call
    ours = frame["function"]
    return ((frame["file"], frame.get("line", line)) == (file, line) and
            (ours == (function or "<anonymous>") or not file.endswith("parked.js")))


def matches(frames, calls):
    """A frame that has no line may lack the calls that are inlined into it."""
    calls = list(calls)
    for frame in frames:
        while calls and "line" not in frame and not is_same(frame, calls[0]):
            del calls[0]
        if not calls or not is_same(frame, calls.pop(0)):
            return False
    return not calls


def main(paths):
    stacks = [frames_beyond_recorder(thread) for thread in json.load(sys.stdin)["threads"]
              if thread["stack_complete"]]
    found = []
    for path in paths:
        calls = [call for call in json.load(open(path)) if call[1]]
        found += [frames for frames in stacks if matches(frames, calls)][:1]
        print("theirs", calls, file=sys.stderr)
    for frames in filter(None, stacks):
        print("ours  ", [[f["function"], f["file"], f.get("line")] for f in frames],
              file=sys.stderr)
    print(json.dumps({"given": len(paths), "same": len(found),
                      "inlined": sum("inlined" in f for frames in found for f in frames),
                      "lineless": sum("line" not in f for frames in found for f in frames)}))


main(sys.argv[1:])
