"""A run's state on disk, so that repeating a killed command resumes it."""

import json
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from kgembed.common.outputs import replacing
from kgembed.common.store import Json
from kgembed.models.sharding import Unsharded

SHORTEST_INTERVAL = 10.0  # seconds
_WORK_PER_SAVE = 20  # so saving takes at most a twentieth of the time


class Checkpoints:
    """A file for each process. An epoch's files go only when every process has written the next."""

    def __init__(self, folder: Path, shard: Unsharded, device: torch.device) -> None:
        self._folder, self._shard, self._device = folder, shard, device
        self._due = time.monotonic() + SHORTEST_INTERVAL

    def _path(self, epoch: int, rank: int) -> Path:
        return self._folder / f"epoch-{epoch}-process-{rank}.safetensors"

    def _anyone(self, says: bool) -> bool:
        return bool(self._shard.total(torch.tensor([int(says)], device=self._device)))

    def save_if_due(self, epoch: int, tensors: dict[str, Tensor], progress: Json) -> None:
        if not self._anyone(time.monotonic() >= self._due):
            return
        started = time.monotonic()
        path = self._path(epoch, self._shard.rank)
        self._folder.mkdir(exist_ok=True)
        with replacing(path) as draft:
            save_file(tensors, draft, {"progress": json.dumps(progress)})
        self._anyone(True)
        for older in set(self._folder.glob(f"epoch-*-process-{self._shard.rank}.safetensors")) - {path}:
            older.unlink()
        self._due = time.monotonic() + max(SHORTEST_INTERVAL, _WORK_PER_SAVE * (time.monotonic() - started))

    def restore(self, tensors: dict[str, Tensor]) -> Json | None:
        """Fill the tensors from the last epoch that every process saved, and return its progress."""
        epochs = [int(path.name.split("-")[1]) for path in self._folder.glob("epoch-*-process-0.safetensors")]
        ranks = range(self._shard.processes)
        whole = [epoch for epoch in epochs if all(self._path(epoch, rank).exists() for rank in ranks)]
        if not whole:
            return None
        with safe_open(self._path(max(whole), self._shard.rank), "pt") as file:
            for name, tensor in tensors.items():
                tensor.copy_(file.get_tensor(name))
            return json.loads(file.metadata()["progress"])
