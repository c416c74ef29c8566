"""Maps one RBD image, as a node's kernel would, and writes the blocks it is sent.

Arguments: configuration, pool, image, block size, and the seconds to wait for
other watchers to go (0 to ignore them). It prints "watched" or the number of
blocks in use, then answers each line "BLOCK TEXT" with "ok" or an error.
"""
import sys
import time

import rados
import rbd

conf, pool, name = sys.argv[1:4]
size, patience = map(int, sys.argv[4:6])


def watched(ioctx):
    deadline = time.monotonic() + patience
    # A read-only client is no watcher itself.
    with rbd.Image(ioctx, name, read_only=True) as image:
        while list(image.watchers_list()):
            if time.monotonic() > deadline:
                return True
            time.sleep(1)
    return False


def blocks_used(image):
    used = 0
    while True:
        for first_byte in image.read(used * size, 256 * size)[::size]:
            if not first_byte:
                return used
            used += 1


with rados.Rados(conffile=conf, conf={"rbd_cache": "false"}) as cluster, cluster.open_ioctx(pool) as ioctx:
    if patience and watched(ioctx):
        print("watched", flush=True)
        sys.exit()
    with rbd.Image(ioctx, name) as image:
        print(blocks_used(image), flush=True)
        for line in sys.stdin:
            block, text = line.rstrip("\n").split(" ", 1)
            try:
                image.write(text.encode().ljust(size, b"\0"), int(block) * size)
                print("ok", flush=True)
            except rbd.Error as error:
                print(error, flush=True)
