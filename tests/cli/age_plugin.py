#!/usr/bin/env python3
"""An age plugin for the tests, written from c2sp.org/age-plugin. Its recipient gives its key away.

Installed as age-plugin-toy. "age-plugin-toy MODE" prints an identity, with its recipient in a
comment. The mode is in the key: plain; pin, which asks for 1234; or refuse, which wraps nothing.
Each stanza says under which uid it was made, and whether a socket could be opened.
"""
import base64
import hashlib
import os
import socket
import sys

ALPHABET = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"


def regroup(values, source, target):
    bits = "".join(f"{value:0{source}b}" for value in values)
    bits += "0" * (-len(bits) % target if target == 5 else 0)
    return [int(bits[at:at + target], 2) for at in range(0, len(bits) - target + 1, target)]


def encode(prefix, data):
    symbols, check = regroup(data, 8, 5), 1
    expanded = [ord(c) >> 5 for c in prefix] + [0] + [ord(c) & 31 for c in prefix]
    for value in expanded + symbols + [0] * 6:
        top, check = check >> 25, (check & 0x1FFFFFF) << 5 ^ value
        for bit, term in enumerate([0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3]):
            check ^= term if top >> bit & 1 else 0
    symbols += [(check ^ 1) >> 5 * (5 - n) & 31 for n in range(6)]
    return prefix + "1" + "".join(ALPHABET[symbol] for symbol in symbols)


def decode(key):
    return bytes(regroup([ALPHABET.index(c) for c in key.lower().rsplit("1", 1)[1][:-6]], 5, 8))


def send(line, body=b""):
    text = base64.b64encode(body).decode().rstrip("=")
    lines = (text[at:at + 64] for at in range(0, len(text) + 1, 64))
    print("-> " + line, *lines, sep="\n", flush=True)


def receive():
    words, text = input().split()[1:], ""
    while len(text) % 64 == 0 and (line := input()):
        text += line
    return words, base64.b64decode(text + "==")


def exchange(line, body=b""):
    send(line, body)
    return receive()


def can_open_socket():
    try:
        socket.socket().close()
    except OSError:
        return False
    return True


def wrap(secret, file_key):
    if secret.startswith(b"refuse"):
        exchange("error recipient 0", b"the token is unplugged")
        return
    salt = os.urandom(8).hex()
    pad = hashlib.sha256(secret + salt.encode()).digest()
    body = bytes(a ^ b for a, b in zip(file_key, pad)) + pad[16:] + bytes(16)
    exchange(f"recipient-stanza 0 toy {salt} uid={os.getuid()} socket={can_open_socket()}", body)


def unwrap(secret, salt, body):
    pad = hashlib.sha256(secret + salt.encode()).digest()
    if body[16:32] != pad[16:]:
        return
    if secret.startswith(b"pin"):
        exchange("msg", b"touch the token \x1b[2J")
        if exchange("request-secret", b"PIN:") != (["ok"], b"1234"):
            exchange("error identity 0", b"wrong PIN")
            return
    exchange("file-key 0", bytes(a ^ b for a, b in zip(body[:16], pad)))


def serve():
    messages = list(iter(receive, (["done"], b"")))
    secret = next(decode(words[1]) for words, _ in messages if words[0].startswith("add-"))
    assert exchange("unheard-of")[0] == ["unsupported"]
    for words, body in messages:
        if words[0] == "wrap-file-key":
            wrap(secret, body)
        elif words[:3] == ["recipient-stanza", "0", "toy"]:
            unwrap(secret, words[3], body)
    send("done")


if sys.argv[1].startswith("--age-plugin="):
    serve()
else:
    key = sys.argv[1].encode() + os.urandom(32)
    print("# " + encode("age1toy", key), encode("age-plugin-toy-", key).upper(), sep="\n")
