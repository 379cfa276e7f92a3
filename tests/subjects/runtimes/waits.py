"""Usage: waits.py WAY stuck|free

Stages one kind of wait, and writes the pid of any other party to the file "ready". The twin,
"free", has the same parties and objects, and nobody is kept waiting.
"""
import ctypes
import fcntl
import mmap
import os
import pathlib
import signal
import socket
import sys
import threading
import time

IS_STUCK = sys.argv[2] == "stuck"
libc = ctypes.CDLL(None)


def rest():
    while True:
        signal.pause()


def say_ready(other=0):
    pathlib.Path("ready.new").write_text(f"{other}\n")
    os.rename("ready.new", "ready")


def other_process(first=lambda: None):
    done, tell = os.pipe()
    pid = os.fork()
    if pid == 0:
        libc.prctl(1, signal.SIGKILL)  # it ends with its parent
        libc.prctl(15, b"other")
        first()
        os.write(tell, b".")
        rest()
    os.read(done, 1)
    return pid


def file_lock():
    def lock(name):
        fcntl.flock(os.open(name, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    say_ready(other_process(lambda: lock("ledger.lock" if IS_STUCK else "other.lock")))
    lock("ledger.lock")


def stopped_holder():
    memory = mmap.mmap(-1, 4096)
    mutex, attributes = (ctypes.c_char * 64).from_buffer(memory), ctypes.create_string_buffer(8)
    libc.pthread_mutexattr_setpshared(attributes, 1)
    libc.pthread_mutex_init(mutex, attributes)
    pid = other_process(lambda: IS_STUCK and libc.pthread_mutex_lock(mutex))
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    say_ready(pid)
    libc.pthread_mutex_lock(mutex)


def abandoned():
    mutex = ctypes.create_string_buffer(64)

    def use():
        libc.pthread_mutex_lock(mutex)
        IS_STUCK or libc.pthread_mutex_unlock(mutex)
    threading.Thread(target=use).start()
    while len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.01)
    say_ready()
    libc.pthread_mutex_lock(mutex)


def lock_cycle():
    locks, both = (threading.Lock(), threading.Lock()), threading.Barrier(2)

    def take(first, second):
        with first:
            both.wait()
            IS_STUCK and second.acquire()
            rest()
    threading.Thread(target=take, args=locks).start()
    say_ready()
    take(*reversed(locks))


def full_pipe():
    reader, writer = os.pipe()
    pid = other_process(lambda: os.close(writer))
    os.close(reader)
    say_ready(pid)
    os.write(writer, bytes(1 << 20 if IS_STUCK else 1))


def silent_peer():
    ours, theirs = socket.socketpair()
    pid = other_process(ours.close)
    theirs.close()
    IS_STUCK and ours.send(b"request")
    say_ready(pid)
    ours.recv(1)


def not_accepting():
    listener = socket.create_server(("127.0.0.1", 0))
    clients = [socket.create_connection(listener.getsockname()) for _ in range(3)]
    accepted = [] if IS_STUCK else [listener.accept() for _ in clients]
    say_ready()
    rest()
    return accepted


def workers():
    """Of the workers, one waits for a lock that their parent holds."""
    def work(n):
        if n == 2 and IS_STUCK:
            fcntl.flock(os.open("ledger.lock", os.O_RDWR), fcntl.LOCK_EX)
        rest()
    pids = []
    held = os.open("ledger.lock", os.O_CREAT | os.O_RDWR)
    fcntl.flock(held, fcntl.LOCK_EX)
    for n in range(int(os.environ.get("WORKERS", 4))):
        pids.append(os.fork())
        if pids[-1] == 0:
            libc.prctl(1, signal.SIGKILL)
            os.close(held)
            work(n)
    say_ready(pids[2])


globals()[sys.argv[1].replace("-", "_")]()
rest()
