import socket
import sys


def send_receipt():
    return socket.create_connection(("127.0.0.1", int(sys.argv[1])))


print("up", flush=True)
connections = [send_receipt() for _ in range(100)]
