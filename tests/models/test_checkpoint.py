import tracemalloc

import numpy as np

from lexmill.models.checkpoint import Checkpoint


def save_and_clear_arrays(directory):
    arrays = {str(index): np.full(250_000, index, np.float32) for index in range(1, 9)}
    checkpoint = Checkpoint(directory, {"weights": arrays})
    checkpoint.save([{"epoch": 1}])
    for array in arrays.values():
        array[:] = 0
    return checkpoint, arrays


def test_restore_does_not_hold_a_second_copy_of_all_arrays(tmp_path):
    checkpoint, arrays = save_and_clear_arrays(tmp_path)
    tracemalloc.start()
    history = checkpoint.restore()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert history == [{"epoch": 1}] and [array[-1] for array in arrays.values()] == list(range(1, 9))
    assert peak_bytes < 4e6  # The arrays have 8e6 bytes.


def test_corruption_in_the_last_array_leaves_all_arrays_unchanged(tmp_path):
    checkpoint, arrays = save_and_clear_arrays(tmp_path)
    (path,) = tmp_path.iterdir()
    content = bytearray(path.read_bytes())
    content[-500_000] ^= 1
    path.write_bytes(content)
    assert checkpoint.restore() == []
    assert not any(array.any() for array in arrays.values())
