"""Define `kernel`, the decorator with numba's settings for every compiled function here."""

from numba import njit

# Without numba's runtime a kernel cannot allocate, but it compiles faster and counts no references.
kernel = njit(nogil=True, cache=True, error_model="numpy", _nrt=False)
