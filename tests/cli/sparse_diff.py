"""Usage: sparse_diff.py FILE FILE

Prints how many bytes differ between two files of one size, without reading their holes.
"""
import os
import sys

PAGE = 4096


def pages_with_data(fd):
    at = 0
    try:
        while True:
            start = os.lseek(fd, at, os.SEEK_DATA)
            at = os.lseek(fd, start, os.SEEK_HOLE)
            yield from range(start - start % PAGE, at, PAGE)
    except OSError:
        return


one, other = (os.open(path, os.O_RDONLY) for path in sys.argv[1:])
assert os.fstat(one).st_size == os.fstat(other).st_size
pairs = ((os.pread(one, PAGE, at), os.pread(other, PAGE, at))
         for at in {*pages_with_data(one), *pages_with_data(other)})
print(sum(x != y for a, b in pairs if a != b for x, y in zip(a, b)))
