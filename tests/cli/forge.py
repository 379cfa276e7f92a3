"""Makes bundles by hand, from docs/format.md and stock tools alone, and damages real ones.

forge.py make KIND OUT RECIPIENT SIGNING_KEY
forge.py edit IN OUT EDIT...      EDIT is flip:MEMBER:AT, cut:MEMBER:AT, drop:MEMBER, twice:MEMBER,
                                  add:MEMBER, take:MEMBER:BUNDLE or sign:MEMBER:SIGNING_KEY
"""
import hashlib
import io
import json
import pathlib
import struct
import subprocess
import sys
import tarfile
import tempfile

MIB = 1 << 20


def run(command, data):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def digest(data):
    return hashlib.blake2b(data, digest_size=32).hexdigest()


def entry(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for key, value in fields.items():
        setattr(info, key, value)
    return name, len(data), info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % 512)


def hostile_entries(kind):
    return {
        "dotdot": [entry("../escaped", b"x")],
        "inner-dotdot": [entry("a/../../escaped", b"x")],
        "absolute": [entry(str(pathlib.Path.cwd() / "escaped"), b"x")],
        "symlink": [entry("out", type=tarfile.SYMTYPE, linkname=".."), entry("out/escaped", b"x")],
        "hard-link": [entry("link", type=tarfile.LNKTYPE,
                            linkname=str(pathlib.Path.cwd() / "inner/victim"))],
        "hard-link-up": [entry("link", type=tarfile.LNKTYPE, linkname="../victim")],
        "device": [entry("null", type=tarfile.CHRTYPE, devmajor=1, devminor=3)],
        "fifo": [entry("pipe", type=tarfile.FIFOTYPE)],
        "huge-entry": [entry("big", b"x", size=1 << 42)],
    }.get(kind, [])


def pack(kind, data):
    if kind == "huge-frame":  # one run of a byte, in a frame whose header claims 4 TiB
        return b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 1 << 42) + b"\x03\x00\x10x"
    return run(["zstd", "-1"], bytes(512 * MIB) if kind == "bomb" else data)


def make_part(kind, name, entries):
    body, index = b"", b""
    for path, size, block in entries:
        index += json.dumps({"name": path, "offset": len(body), "size": size}).encode() + b"\n"
        body += block
    last = entry(name + ".index", index)[2] + bytes(1024)
    frames = [(pack(kind, body), len(body)), (pack("plain", last), len(last))]
    table = b"".join(struct.pack("<II", len(packed), 0xFFFFFFFF if kind == "huge-table" else size)
                     for packed, size in frames)
    table += struct.pack("<IBI", len(frames), 0, 0x8F92EAB1)
    return b"".join(packed for packed, _ in frames) + struct.pack(
        "<II", 0x184D2A5E, len(table)) + table


def sign(members, name, key):
    document = json.loads(members[name])
    document["signer"] = pathlib.Path(key).with_suffix(".pub").read_text().split()[-1]
    members[name] = json.dumps(document).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "document")
        path.write_bytes(members[name])
        run(["minisign", "-Ss", key, "-m", path], b"")
        members[name + ".minisig"] = path.with_suffix(".minisig").read_bytes()


def write(path, members):
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name.rstrip("*"))
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))


def read(path):
    with tarfile.open(path) as tar:
        return {info.name: tar.extractfile(info).read() for info in tar}


def make(kind, out, recipient, key):
    evidence = {"format": 1, "kind": "snapshot", "process": {"comm": "by-hand", "pid": 7}}
    entries = [entry("evidence.json", json.dumps(evidence).encode())] + hostile_entries(kind)
    sealed = run(["age", "-r", recipient], make_part(kind, "triage", entries))
    split = sealed.index(b"\n", sealed.index(b"\n--- ") + 1) + 1
    header, payload = sealed[:split], sealed[split:]
    blocks = "".join(digest(payload[at:at + MIB]) + "  -\n"
                     for at in range(0, len(payload), MIB)).encode()
    label = {"format": 2 if kind == "future" else 1, "id": "ab" * 16, "kind": "snapshot",
             "time": "2026-01-02T03:04:05.000000000Z", "a-later-key": True,
             "parts": {"triage": {"size": len(payload), "blake2b": digest(blocks),
                                  "header_blake2b": digest(header), "readers": [recipient]}}}
    members = {"label.json": json.dumps(label).encode(), "triage.blocks": blocks,
               "triage.tar.zst.age": sealed}
    sign(members, "label.json", key)
    write(out, members)


def edit(source, out, *edits):
    members = read(source)
    for verb, name, *rest in (each.split(":") for each in edits):
        data = bytearray(members.get(name, b"stray"))
        if verb == "flip":
            data[int(rest[0]) % len(data)] ^= 1
        elif verb == "cut":
            del data[int(rest[0]) % len(data)]
        elif verb == "take":
            data = read(rest[0])[name]
        members[name + "*" * (verb == "twice")] = bytes(data)
        if verb == "drop":
            del members[name]
        elif verb == "sign":
            sign(members, name, rest[0])
    write(out, members)


{"make": make, "edit": edit}[sys.argv[1]](*sys.argv[2:])
