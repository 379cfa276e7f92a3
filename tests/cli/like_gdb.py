"""Usage: like_gdb.py BUNDLE PROGRAM [--debug-dir PATH]

Fails unless each thread has the frames that plain gdb finds in the same core. It allows the
differences that docs/stacks.md lists, and no others.
"""
import json
import pathlib
import re
import subprocess
import sys
import tempfile


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def ask_gdb(bundle, program):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        output_of("inquest", "open", bundle, "--core-only", "-o", f"{folder}/core")
        script = pathlib.Path(__file__).with_name("gdb_frames.py")
        said = output_of("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", script, program,
                         f"{folder}/core")
    return json.loads(said.partition("FRAMES\n")[2])


def unfolded(frames):
    at = 0
    while at < len(frames):
        recursion = frames[at].get("recursion", {"frames": 1, "times": 1})
        end = at + 1
        for _ in range(recursion["frames"] - 1):
            end += 1
            while frames[end - 2].get("inlined"):
                end += 1
        yield from frames[at:end] * recursion["times"]
        at = end


def plain(name):
    """gdb gives a C++ function's parameters."""
    return re.sub(r"[(<].*", "", name.replace("(anonymous namespace)", ""))


def differs(ours, theirs):
    if int(ours.get("pc", "0"), 16) != theirs["pc"]:
        return True
    if ours.get("line") != (theirs["line"] or None) and not theirs["is_in_other_file"]:
        return True
    is_glibc = re.search(r"/lib(c|pthread)[-.]", ours.get("module", ""))
    return theirs["function"] and not is_glibc and (
        plain(ours.get("function", "")) != plain(theirs["function"]))


def compare(thread, theirs):
    """Without unwind tables gdb guesses too, and less well. The frames before that are compared."""
    ours = list(unfolded(thread["frames"]))
    ours = [frame for frame in ours if frame.get("language") != "python"]
    sure = next((n for n, frame in enumerate(ours) if frame.get("guessed")), None)
    if sure is not None:
        ours, theirs = ours[:sure], theirs[:sure]
    if len(ours) == len(theirs) and not any(map(differs, ours, theirs)):
        return thread["stack_complete"] or sure is not None
    for frame in ours:
        print("ours ", frame.get("pc"), frame.get("function"), frame.get("line"))
    for frame in theirs:
        print("gdb's", hex(frame["pc"]), frame["function"], frame["line"])
    return False


def main(bundle, program, *options):
    threads = json.loads(output_of("inquest", "stack", "--json", bundle, *options))["threads"]
    theirs = ask_gdb(bundle, program)
    assert threads and len(threads) == len(theirs), theirs
    wrong = [thread["tid"] for thread in threads if not compare(thread, theirs[str(thread["tid"])])]
    sys.exit(f"these threads differ, or are cut short: {wrong}" if wrong else 0)


main(*sys.argv[1:])
