"""Requests that arrive while the model is busy are answered together. None ever waits for company."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from absa.records import Review

_BATCH_BYTES = 1 << 16
_REQUEST_COST = 1 << 10  # so that the queue's limit also bounds the number of tiny requests


class Full(Exception):
    pass


class _Request(NamedTuple):
    reviews: Sequence[Review]
    size: int
    answers: "asyncio.Future[list[Review]]"


class Batcher:
    def __init__(self, answer: Callable[[Sequence[Review]], list[Review]], most_waiting: int) -> None:
        self._answer, self._most_waiting = answer, most_waiting
        self._waiting: deque[_Request] = deque()
        self._size = 0  # of the requests that wait, and of those that are still arriving
        self._worker: asyncio.Task[None] | None = None

    def _require_room(self, size: int, own: int = 0) -> None:
        if self._size > own and self._size + size > self._most_waiting:
            raise Full

    @contextmanager
    def arriving(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts a request's bytes as they come, since they take memory too."""
        own = 0

        def count(size: int) -> None:
            nonlocal own
            self._require_room(size, own)
            own += size
            self._size += size

        try:
            count(_REQUEST_COST)
            yield count
        finally:
            self._size -= own

    async def __call__(self, reviews: Sequence[Review], size: int) -> list[Review]:
        """`size` is in bytes, as the limit is."""
        request = _Request(reviews, size + _REQUEST_COST, asyncio.get_running_loop().create_future())
        self._require_room(request.size)
        self._waiting.append(request)
        self._size += request.size
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answers

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            size = batch[0].size
            while self._waiting and size + self._waiting[0].size <= _BATCH_BYTES:
                batch.append(self._waiting.popleft())
                size += batch[-1].size
            self._size -= size
            await self._settle(batch)

    async def _settle(self, batch: list[_Request]) -> None:
        try:
            reviews = [review for request in batch for review in request.reviews]
            answers = iter(await asyncio.to_thread(self._answer, reviews))
        except Exception as error:  # it goes to the request that caused it, and to no other
            if len(batch) > 1:
                for request in batch:
                    await self._settle([request])
            elif not batch[0].answers.done():
                batch[0].answers.set_exception(error)
            return
        for request in batch:
            own = list(islice(answers, len(request.reviews)))
            if not request.answers.done():  # it may have been cancelled
                request.answers.set_result(own)
