"""Interrupts the commands that change deduplicated bundles, and checks that each stays readable.

rewrites.py kill COUNT
    Sends SIGKILL to each command COUNT times, at a random moment.
rewrites.py fail COUNT
    Fails COUNT of the calls of each kind, in turn, in each command that rewrites or deletes.
"""
import json
import os
import pathlib
import random
import shutil
import struct
import subprocess
import sys
import time

HOME = pathlib.Path(os.environ["INQUEST_HOME"])
REMOTE = pathlib.Path("remote").absolute()
REKEY = ["rekey", "-i", "old.key", "--remove", "old.pub", "-r", "new.pub"]


def inquest(*words, check=True):
    result = subprocess.run(["inquest", *words], capture_output=True)
    assert result.returncode == 0 or not check, result
    return result.stdout


def prepare():
    """Leaves two bundles of one program and one of another, of which the last is not shipped."""
    HOME.mkdir()
    for name in "old", "new":
        pathlib.Path(name + ".pub").write_bytes(inquest("keygen", "-o", name + ".key"))
    (HOME / "inquest.conf").write_text(
        f"[readers]\nfull = ../old.pub\n[store]\ndedupe = yes\nkeep-free = 0\nship-to = {REMOTE}\n")
    for name in "program", "other", "third":
        shutil.copy(shutil.which("subject-static"), name)
    for name in "program", "program", "other":
        inquest("run", "--", "./" + name, "null", check=False)
    inquest("ship")
    inquest("run", "--", "./third", "null", check=False)
    for folder in HOME, REMOTE:
        shutil.copytree(folder, folder.name + ".saved", symlinks=True)
    return json.loads(inquest("list", "--json", "other"))[0]["id"]


def restore():
    for folder in HOME, REMOTE:
        shutil.rmtree(folder)
        shutil.copytree(folder.name + ".saved", folder, symlinks=True)


def check_bundles(command, *keys):
    """A remote that is a folder may have a bundle under its replacement's name."""
    spared = 1 if command[0] == "rm" and "--memory" not in command else 0
    for folder, count in (HOME / "store", 4), (REMOTE, 3):
        names = {each.name.removesuffix(".new") for each in folder.glob("*.inquest*")
                 if not each.name.endswith(".partial")}
        assert len(names) >= count - spared, (command, folder, names)
        for name in names:
            path = folder / name if (folder / name).exists() else folder / (name + ".new")
            verdict = json.loads(inquest("verify", "--json", *(f"-i{key}" for key in keys), path))
            assert verdict["parts"]["binaries"]["content_checked"], (command, verdict)


def check_and_resume(command):
    check_bundles(command, "old.key", "new.key")
    if command[0] == "rekey":
        inquest(*command)
        assert json.loads(inquest("list", "--json", "-r", "old.pub", *command[len(REKEY):])) == []
    inquest("prune")
    check_bundles(command, "old.key", "new.key")
    restore()


def kill(command, count):
    start = time.monotonic()
    inquest(*command, check=command[0] != "run")
    window = time.monotonic() - start
    restore()
    for _ in range(count):
        process = subprocess.Popen(["inquest", *command], stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)
        time.sleep(window * random.random())
        process.kill()
        process.wait()
        # Its rclone dies with it, but not at the same instant.
        while subprocess.run(["pgrep", "-f", f"^rclone .*{REMOTE}"], capture_output=True).stdout:
            time.sleep(0.01)
        check_and_resume(command)
    return count


def fail_once(command, fault):
    result = subprocess.run(["inquest-faulty", *command], capture_output=True,
                            env=dict(os.environ, FAULT=fault, FAULT_CALLS="calls"))
    assert result.returncode == 0 or result.stderr.startswith(b"inquest: "), (fault, result)
    assert 0 <= result.returncode <= 4, (fault, result)
    calls = struct.unpack("q", pathlib.Path("calls").read_bytes())[0]
    check_and_resume(command)
    return calls


def fail(command, count):
    total = 0
    for kind in "write", "fsync", "alloc", "json":
        calls = fail_once(command, kind + ":0")
        for n in random.sample(range(1, calls + 1), min(calls, count)):
            fail_once(command, f"{kind}:{n}")
            total += 1
    return total


random.seed(1)
other = prepare()
remote = ["--from", str(REMOTE)]
commands = [REKEY, REKEY + remote, ["rm", other]]
if sys.argv[1] == "kill":
    commands += [["rm", other, *remote], ["rm", "--memory", other, *remote], ["ship"],
                 ["run", "--", "subject-static", "null"]]
for each in commands:
    done = {"kill": kill, "fail": fail}[sys.argv[1]](each, int(sys.argv[2]))
    print(each[0], "on the remote:" if "--from" in each else "in the store:", done)
