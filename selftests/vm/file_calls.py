#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Make seeded calls on files in the current folder, and print what each gives."""

import mmap
import os
import random
import socket
import stat
import sys
import zlib

NAMES = ["a", "b", "c", "d", "a/a", "a/b", "b/a", "\u00e9 x"]
rng = random.Random(int(sys.argv[1]))
files = []


def name():
    return rng.choice(NAMES)


def file():
    return rng.choice(files)


def amount():
    return rng.choice([0, 1, 100, 4096, 70001, 1200000])


def describe(st):
    return stat.filemode(st.st_mode), st.st_nlink, st.st_size if stat.S_ISREG(st.st_mode) else 0


def open_file():
    path, flags = name(), rng.choice([0, os.O_TRUNC, os.O_EXCL, os.O_APPEND])
    if os.path.exists(path) and not os.path.isfile(path):
        return "no regular file"
    keep(os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o640))


def keep(fd):
    files.append(fd)
    if len(files) > 4:
        os.close(files.pop(0))


def write_through_mapping():
    with mmap.mmap(file(), 0) as mapping:
        mapping[-1] = rng.randrange(256)


def use_fifo():
    path = name()
    os.mkfifo(path)
    with open(path, "r+b", 0) as first, open(path, "rb", 0) as second:
        first.write(b"through")
        return second.read(7)


def use_socket():
    path = name()
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind(path)
        server.listen()
        client.connect(path)


def set_time():
    path = name()
    os.utime(path, ns=(1, 1234567890123456789), follow_symlinks=False)
    return os.lstat(path).st_mtime_ns


CALLS = [
    open_file, open_file, open_file, write_through_mapping, use_fifo, use_socket, set_time,
    lambda: keep(os.open(".", os.O_RDWR | os.O_TMPFILE, 0o600)),
    lambda: os.write(file(), rng.randbytes(amount())),
    lambda: zlib.crc32(os.pread(file(), 1 << 22, 0)),
    lambda: os.ftruncate(file(), amount()),
    lambda: os.posix_fallocate(file(), 0, amount() + 1),
    lambda: os.fchmod(file(), rng.choice([0o600, 0o755])),
    lambda: os.fsync(file()),
    lambda: describe(os.fstat(file())),
    lambda: describe(os.lstat(name())),
    lambda: os.rename(name(), name()),
    lambda: os.link(name(), name(), follow_symlinks=False),
    lambda: os.symlink(name(), name()),
    lambda: os.readlink(name()),
    lambda: os.unlink(name()),
    lambda: os.unlink(name()),
    lambda: os.unlink(name()),
    lambda: os.mkdir(name()),
    lambda: os.rmdir(name()),
    lambda: sorted(os.listdir(rng.choice([".", "a"]))),
]

keep(os.open("a", os.O_RDWR | os.O_CREAT))
for step in range(int(sys.argv[2])):
    index = rng.randrange(len(CALLS))
    try:
        print(step, index, CALLS[index]())
    except (OSError, ValueError) as error:
        print(step, index, error)
