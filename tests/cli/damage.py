"""Damages a bundle, and checks what "inquest open --salvage" makes of it.

damage.py sweep BUNDLE SEED    tries each kind of damage on each member, and on each tar header
damage.py check BUNDLE FOLDER  checks a folder that was salvaged from a damaged copy of BUNDLE
damage.py overwrite IN OUT MEMBER:AT...    changes two bytes at each place; AT may be negative
damage.py misdescribe IN OUT BLOCK         has the label list another hash for a block of memory
"""
import hashlib
import io
import json
import pathlib
import random
import shutil
import struct
import subprocess
import sys
import tarfile

PART = ".tar.zst.age"


def members(bundle):
    with tarfile.open(bundle) as tar:
        return {info.name: info for info in tar}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in pathlib.Path(folder).rglob("*") if path.is_file()}


def original_parts(bundle):
    """The files of each part, as stock tools extract them."""
    parts = {}
    for name in members(bundle):
        if name.endswith(PART):
            part = name.removesuffix(PART)
            subprocess.run(["bash", "-ec", """set -o pipefail; rm -rf "$2"; mkdir "$2"
                tar -xOf "$0" "$1" | age -d -i "$INQUEST_HOME/identity" | tar --zstd -xC "$2" """,
                            bundle, name, "original"], check=True)
            parts[part] = files_in("original")
            del parts[part][part + ".index"]
    return parts


def addresses_in(core, start, end):
    table, = struct.unpack_from("<Q", core, 32)
    count, = struct.unpack_from("<H", core, 56)
    for n in range(count):
        kind, _, offset, address, _, stored = struct.unpack_from("<IIQQQQ", core, table + 56 * n)
        first, last = max(start, offset), min(end, offset + stored)
        if kind == 1 and first < last:
            yield address + first - offset, address + last - offset


def check_file(name, original, salvaged, losses):
    expected = bytearray(original)
    for loss in losses:
        start, end = loss["offset"], loss["offset"] + loss["size_bytes"]
        expected[start:end] = bytes(end - start)
        if name == "core" and "ELF headers" not in loss.get("why", ""):
            listed = [(int(r["start"], 16), int(r["end"], 16)) for r in loss.get("addresses", [])]
            assert listed == sorted(addresses_in(original, start, end)), "wrong addresses"
    assert salvaged == expected, f"{name} has wrong bytes that are not listed"


def check_folder(parts, folder):
    """Each byte is right, or listed as lost. Returns the list."""
    salvaged = files_in(folder)
    damage = json.loads(salvaged.pop("DAMAGE.json", '{"damage": []}'))["damage"]
    if "core.unplaced" in salvaged:
        assert "core" not in salvaged
        del salvaged["core.unplaced"]
    for part, files in parts.items():
        losses = [d for d in damage if d["kind"] == "lost" and d["part"] == part]
        for name, original in files.items():
            if name in salvaged:
                check_file(name, original, salvaged.pop(name),
                           [d for d in losses if d.get("file") == name])
            else:
                assert any(d.get("file", name) == name and "offset" not in d for d in losses), \
                    f"{name} is missing, and not listed"
    assert not salvaged, f"these were never in the bundle: {list(salvaged)}"
    return damage


def damaged_copies(data, infos, rng):
    """Yields what was done, the copy, and the range of the original that the copy lacks."""
    def overwritten(at, new):
        return data[:at] + new[:len(data) - at] + data[at + len(new):], at, at + len(new)

    def flipped(at):
        return overwritten(at, bytes(byte ^ rng.randrange(1, 256) for byte in data[at:at + 2]))

    for info in infos.values():
        start, end = info.offset_data, info.offset_data + info.size
        places = [block + rng.randrange(30) for block in range(info.offset, start, 512)]
        places += [start + rng.randrange(60), rng.randrange(start, end - 1), end - 2]
        for at in places:
            yield f"two bytes at {at}", *flipped(at)
        for at in rng.randrange(info.offset, start), rng.randrange(start, end):
            yield f"cut at {at}", data[:at], at, len(data)
            at -= at % 4096
            yield f"zeros at {at}", *overwritten(at, bytes(4096))
        at = rng.randrange(start, end)
        yield f"bytes dropped at {at}", data[:at] + data[at + 7:], at, at + 7
    for extra in b"more\n", data:
        yield f"{len(extra)} trailing bytes", data + extra, 0, 0


def check_copy(parts, infos, start, end):
    def is_hit(name):
        return start < infos[name].offset_data + infos[name].size and infos[name].offset_data < end

    shutil.rmtree("salvaged", ignore_errors=True)
    result = subprocess.run(["inquest", "open", "--salvage", "damaged", "salvaged"],
                            stderr=subprocess.PIPE, text=True, check=False)
    print(result.stderr)
    if result.returncode == 0:  # no check covers padding, or a pax record that is not needed
        assert end > start and not any(map(is_hit, infos)) and not check_folder(parts, "salvaged")
        return
    assert result.returncode == 4, f"exit status {result.returncode}"
    if not pathlib.Path("salvaged").exists():
        assert all(is_hit(part + PART) for part in parts), "nothing was salvaged"
        return
    damage = check_folder(parts, "salvaged")
    assert damage, "no damage is listed"
    for part in parts:
        kinds = {d["kind"] for d in damage if d.get("part") == part}
        if not is_hit(part + PART):
            assert "lost" not in kinds, f"the {part} part is intact, but some of it is lost"
            assert "unsigned" in kinds or not (is_hit("label.json") or
                                               is_hit("label.json.minisig")), "no word of the label"


def sweep(bundle, seed):
    data, infos, parts = pathlib.Path(bundle).read_bytes(), members(bundle), original_parts(bundle)
    for what, copy, start, end in damaged_copies(data, infos, random.Random(int(seed))):
        if copy != data:  # zeros may have fallen on zeros
            print(what)
            pathlib.Path("damaged").write_bytes(copy)
            check_copy(parts, infos, start, end)


def check(bundle, folder):
    check_folder(original_parts(bundle), folder)


def overwrite(source, out, *places):
    data, infos = bytearray(pathlib.Path(source).read_bytes()), members(source)
    for name, at in (place.split(":") for place in places):
        at = infos[name].offset_data + int(at) % infos[name].size
        data[at:at + 2] = bytes(byte ^ 1 for byte in data[at:at + 2])
    pathlib.Path(out).write_bytes(data)


def misdescribe(source, out, block):
    """Once the label is signed again, that block looks just as if a reader had forged it."""
    with tarfile.open(source) as tar:
        contents = {info.name: tar.extractfile(info).read() for info in tar}
    lines = contents["memory.blocks"].splitlines(keepends=True)
    lines[int(block)] = b"0" * 64 + b"  -\n"
    contents["memory.blocks"] = b"".join(lines)
    label = json.loads(contents["label.json"])
    label["parts"]["memory"]["blake2b"] = hashlib.blake2b(contents["memory.blocks"],
                                                          digest_size=32).hexdigest()
    contents["label.json"] = json.dumps(label).encode()
    with tarfile.open(out, "w") as tar:
        for name, content in contents.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))


{"sweep": sweep, "check": check, "overwrite": overwrite, "misdescribe": misdescribe}[sys.argv[1]](
    *sys.argv[2:])
