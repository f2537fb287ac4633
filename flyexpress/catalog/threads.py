"""Working on many files and frames on all cores, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from flyexpress.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_SHARE = 32
BATCH = 128  # images that go through the models, and into the database, together
THREADS = min(os.cpu_count() or 2, 8)  # decoders and OpenCV release the interpreter's lock


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[tuple[Item, Result | InputError], None, None]:
    """Pair each item with its result, or with the reason why it has none. Works one batch ahead."""

    def attempt(item: Item) -> tuple[Item, Result | InputError]:
        try:
            return item, work(item)
        except InputError as error:
            return item, InputError(str(error))  # the traceback would keep the whole file in memory

    pool = ThreadPoolExecutor(THREADS)
    ahead: deque[Future[tuple[Item, Result | InputError]]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(attempt, item))
            if len(ahead) > BATCH:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def across_cores(work: Callable[[list[Item]], Result], items: list[Item]) -> list[Result]:
    """Share a batch out. Threads inside each of its small matrix products would gain next to nothing."""
    shares = list(batches(items, max(LEAST_SHARE, -(-len(items) // THREADS))))
    if len(shares) == 1:
        return [work(items)]
    with _blas().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, shares))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes a while


def batches(items: Iterable[Item], size: int = BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
