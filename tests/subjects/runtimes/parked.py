"""Parks threads at known places. Once they are all there, it writes their stacks to stacks.json."""
import ctypes
import json
import os
import socket
import sys
import threading
import time
import traceback

CANARY = "private-" + "value-" + str(7 * 1301)
lock = threading.Lock()


def wait_for_lock(secret):
    with lock:
        return secret


def countdown(n):
    if n == 0:
        threading.Event().wait()
    return countdown(n - 1)


def numbers():
    yield 1
    socket.socketpair.keep = socket.socketpair()
    yield socket.socketpair.keep[0].recv(1)


def through_c():
    return sorted([1, 2], key=lambda item: sum(numbers()))


class Größe:
    def __init__(self):
        self.待つ()

    def 待つ(self):
        time.sleep(
            3600
        )


def hold_gil():
    ctypes.PyDLL(None).pause()


def is_asleep(thread):
    with open(f"/proc/self/task/{thread.native_id}/stat", "rb") as stat:
        return stat.read().rsplit(b")", 1)[1].split()[0] == b"S"


def stacks_of(threads):
    frames = sys._current_frames()
    return {t.native_id: [[f.name, f.filename, f.lineno]
                          for f in reversed(traceback.extract_stack(frames[t.ident]))]
            for t in threads}


def main():
    lock.acquire()
    work = [lambda: countdown(2), through_c, Größe] + [lambda: wait_for_lock(CANARY)] * 3
    threads = [threading.Thread(target=each, daemon=True) for each in work]
    for thread in threads:
        thread.start()
    leaves = ["wait", "numbers", "待つ"] + ["wait_for_lock"] * 3
    stacks = None
    while stacks != stacks_of(threads) or [s[0][0] for s in stacks.values()] != leaves:
        stacks = stacks_of(threads)
        time.sleep(0.05)
        stacks = stacks if all(map(is_asleep, threads)) else None
    with open("stacks.tmp", "w") as out:
        json.dump(stacks, out)
    os.rename("stacks.tmp", "stacks.json")
    if sys.argv[1:] == ["gil"]:
        threading.Thread(target=hold_gil).start()
    if sys.argv[1:] == ["crash"]:
        ctypes.string_at(8)
    while True:
        time.sleep(0.01 if sys.argv[1:] else 3600)


main()
