"""Usage: peer.py NAME silent|deaf

A server on loopback, under that name. A silent one reads and never answers;
a deaf one never accepts.
"""
import signal
import socket
import sys

open("/proc/self/comm", "w").write(sys.argv[1])
listener = socket.create_server(("127.0.0.1", 0), backlog=4)
print("port", listener.getsockname()[1], flush=True)
if sys.argv[2] == "silent":
    connection = listener.accept()[0]
    connection.recv(4096)
signal.pause()
