"""Usage: threads.py COUNT

Parks that many threads a few calls deep, prints "ready", and sleeps.
"""
import sys
import threading
import time


def descend(depth, parked):
    if depth > 0:
        return descend(depth - 1, parked)
    parked.release()
    return time.sleep(3600)


def main(count):
    parked = threading.Semaphore(0)
    for n in range(count):
        threading.Thread(target=descend, args=(n % 4, parked), daemon=True).start()
        parked.acquire()
    print("ready", flush=True)
    time.sleep(3600)


main(int(sys.argv[1]))
