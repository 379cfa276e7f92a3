"""Never rests. The line of each call names its callee, so a stack can be checked against this."""
import faulthandler
import os
import signal
import threading


def leaf(n):
    total = 0
    for i in range(n):
        total += i * i
    return total


def fail(n):
    raise ValueError(leaf(n))


def recover(n):
    try:
        return fail(n)
    except ValueError:
        return leaf(n)


def produce(n):
    for i in range(n):
        yield leaf(i)


def descend(n):
    if n > 0:
        return descend(n - 1)
    return recover(3)


class Item:
    def __init__(self, n):
        self.n = leaf(n)


def rank(n):
    return Item(n).n  # __init__


def work():
    while True:
        descend(3)
        sum(produce(4))
        sorted([3, 1, 2], key=rank)
        leaf(10)


faulthandler.register(signal.SIGUSR1, open("tracebacks", "w"), all_threads=False)
threading.Thread(target=work, daemon=True).start()
os.close(os.open("ready", os.O_CREAT))
work()
