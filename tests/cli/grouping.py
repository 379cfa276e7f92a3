"""Usage: grouping.py PROGRAM...

Crashes each build of subjects/others/bugs.c with each bug. Prints a line for each bug that has
several fingerprints, and for each set of bugs that share one.
"""
import collections
import json
import os
import subprocess
import sys
import tarfile


def fingerprint(program, case):
    said = subprocess.run(["inquest", "run", "--core", "none", "-o", "bundle", "--", program, case],
                          stderr=subprocess.PIPE)
    assert said.returncode > 128, (program, case, said)
    with tarfile.open("bundle") as bundle:
        label = json.load(bundle.extractfile("label.json"))
    os.remove("bundle")
    return label["fingerprint"]


def main(*programs):
    cases = subprocess.run(programs[0], stdout=subprocess.PIPE, text=True).stdout.split()
    prints, bugs = collections.defaultdict(dict), collections.defaultdict(set)
    for case in cases:
        bug = case.partition(":")[0]
        for program in programs:
            found = fingerprint(program, case)
            prints[bug].setdefault(found, []).append(f"{program} {case}")
            bugs[found].add(bug)
    print(len(prints), "bugs")
    for bug, groups in prints.items():
        if len(groups) > 1:
            print("split", bug)
            print(*groups.values(), sep="\n", file=sys.stderr)
    for merged in sorted({" ".join(sorted(each)) for each in bugs.values() if len(each) > 1}):
        print("merged", merged)


main(*sys.argv[1:])
