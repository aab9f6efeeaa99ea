"""Work in batches whose sizes do not depend on the number of threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def in_batches[T](work: Callable[[slice], T], count: int, size: int, threads: int) -> list[T]:
    """`work` on each run of `size` among `count` items, in order."""
    size = max(size, 1)
    batches = [slice(start, start + size) for start in range(0, max(count, 1), size)]
    if threads == 1:
        return [work(batch) for batch in batches]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, batches))
