"""Ways for a stored file to go bad. Each keeps the file's times, as a failing disk would."""

import os
from contextlib import contextmanager


@contextmanager
def unseen(path):
    before = path.stat()
    yield bytearray(path.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def flip(path, random):
    with unseen(path) as content:
        if content:
            content[random.randrange(len(content))] ^= 1 << random.randrange(8)
        path.write_bytes(content)


def zero(path, random):
    with unseen(path) as content:
        path.write_bytes(bytes(len(content)))


def delete(path, random):
    path.unlink()


FAULTS = (flip, zero, delete)
