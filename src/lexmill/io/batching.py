"""Group a stream's items by their total length, which bounds memory where a fixed item count would not."""

from collections.abc import Iterable, Iterator, Sized


def batch_by_length[Item: Sized](items: Iterable[Item], min_length: float, padding: int = 0) -> Iterator[list[Item]]:
    """Yield lists that each reach `min_length`, except the last. An item counts as its length plus `padding`."""
    batch, length = [], 0
    for item in items:
        batch.append(item)
        length += len(item) + padding
        if length >= min_length:
            yield batch
            batch, length = [], 0
    if length:
        yield batch
