"""Usage: relay.py PORT SERVER_PORT FILE

Relays connections on loopback, and keeps in FILE how many bytes have gone up and down. While
FILE.limit exists, uploads stall at that count, so that a test can act in the middle of one.
"""
import os
import socket
import sys
import threading
import time

port, server_port, counts_file = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
counts, lock = [0, 0], threading.Lock()


def is_stalled():
    try:
        with open(counts_file + ".limit") as limit:
            return counts[0] >= int(limit.read())
    except (OSError, ValueError):
        return False


def count(direction, size):
    with lock:
        counts[direction] += size
        with open(counts_file + ".new", "w") as out:
            print(*counts, file=out)
        os.replace(counts_file + ".new", counts_file)


def pump(source, sink, direction):
    try:
        while data := source.recv(1 << 20):
            count(direction, len(data))
            sink.sendall(data)
            while direction == 0 and is_stalled():
                time.sleep(0.02)
    except OSError:
        pass
    for each in source, sink:
        try:
            each.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass


listener = socket.create_server(("127.0.0.1", port))
count(0, 0)
while True:
    client, _ = listener.accept()
    try:
        server = socket.create_connection(("127.0.0.1", server_port))
    except OSError:
        client.close()
        continue
    for ends in (client, server, 0), (server, client, 1):
        threading.Thread(target=pump, args=ends, daemon=True).start()
