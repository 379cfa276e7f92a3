import socket

with socket.socket(socket.AF_UNIX) as redis:
    redis.connect("redis.socket")
    redis.sendall(b"SUBSCRIBE deploys\r\n")
    while redis.recv(4096):
        print("up", flush=True)
