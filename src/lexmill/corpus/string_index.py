"""Assign ids to distinct byte strings without creating a Python object for any."""

import numpy as np

from lexmill.corpus import kernels

_STRINGS_PER_CHUNK = 2**16


class HashedStrings:
    """Space-terminated byte strings and their hashes. Independent of any index, so any thread can compute it."""

    def __init__(self, data: bytes) -> None:
        self.data = np.frombuffer(data, np.uint8)
        self.count = int(np.count_nonzero(self.data == ord(" ")))
        self.hashes = np.empty(self.count, np.uint64)
        self.ends = np.empty(self.count, np.int32 if len(data) < 2**31 else np.int64)  # int32: fewer page faults.
        kernels.hash_strings(self.data[: data.rfind(b" ") + 1], self.hashes, self.ends)


class StringIndex:
    """Ids are in order of first occurrence. Strings are compared by a 64-bit hash alone."""

    def __init__(self) -> None:
        self.count = 0
        self.hashes = np.empty(0, np.uint64)  # By id; valid up to `count`.
        self._slots = np.empty(0, np.int32)

    def add_strings(self, strings: HashedStrings) -> tuple[np.ndarray, bytes]:
        """Return each string's id, and the new strings, space-terminated."""
        ids, first_new_id = np.empty(strings.count, np.int32), self.count
        for start in range(0, strings.count, _STRINGS_PER_CHUNK):
            chunk = slice(start, start + _STRINGS_PER_CHUNK)
            self._reserve_capacity(self.count + len(ids[chunk]))
            self.count = kernels.assign_ids(strings.hashes[chunk], self._slots, self.hashes, self.count, ids[chunk])
        buffer = np.empty_like(strings.data)
        return ids, buffer[: kernels.copy_new_strings(strings.data, strings.ends, ids, first_new_id, buffer)].tobytes()

    def _reserve_capacity(self, min_capacity: int) -> None:
        if min_capacity > len(self.hashes):
            old_hashes = self.hashes[: self.count]
            self.hashes = np.empty(1 << min_capacity.bit_length(), np.uint64)
            self._slots = np.full(2 * len(self.hashes), kernels.EMPTY_SLOT, np.int32)
            kernels.assign_ids(old_hashes, self._slots, self.hashes, 0, np.empty(self.count, np.int32))
