"""Tune Python and its allocator, in the command line's process and in its workers."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune_process() -> None:
    # The build runs its own threads. This pool would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A thread that comes back from a kernel would wait 5 ms for one that runs plain Python, at each step.
    sys.setswitchinterval(0.0002)
    # A view is written into each query that reads it, so a chain of views is one deep tree.
    sys.setrecursionlimit(10_000)
    # Imports and batches make millions of objects, and few cycles.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # spares a last collection of them all
    # glibc gives a part's buffers back to the system, and then pays a page fault for each 4 kB of the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, size in ((_M_MMAP_THRESHOLD, 32), (_M_TRIM_THRESHOLD, 128), (_M_TOP_PAD, 64)):
            mallopt(setting, size << 20)
        # Then Arrow and numpy can share those buffers, where their own ways would clear fresh huge pages.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
