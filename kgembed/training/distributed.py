"""Several processes under `torchrun`. The first deals with the store; all of them train."""

import logging
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from kgembed.common import store
from kgembed.common.devices import choose_device

# The others wait this long for the first, which may be hashing or writing a very large table.
_PATIENCE = timedelta(hours=6)


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if processes() > 1 else 0


def is_first() -> bool:
    return not rank()


def wait_for_all() -> None:
    import torch.distributed as dist

    dist.barrier()


def own_device(device: str) -> str:
    return (
        choose_device(f"cuda:{os.environ['LOCAL_RANK']}") if processes() > 1 and device != "cpu" else device
    )


def build_together(
    plan: store.Plan, work: Callable[[Path], store.Outcome], out: store.PathLike | None, force: bool
) -> Path:
    """As `store.build`, with `work` run by every process on the same folder."""
    import torch
    import torch.distributed as dist

    device = own_device(plan.config["device"])
    if device != "cpu":
        torch.cuda.set_device(device)
    dist.init_process_group("gloo" if device == "cpu" else "nccl", timeout=_PATIENCE)

    def announce(path: Path = Path()) -> Path:
        """The first process's path, as bytes: `broadcast_object_list` would unpickle what it receives."""
        message = torch.tensor(list(os.fsencode(path).ljust(4096, b"\0")), dtype=torch.uint8, device=device)
        dist.broadcast(message, 0)
        return Path(os.fsdecode(bytes(message.tolist()).rstrip(b"\0")))

    if is_first():
        path = announce(store.build(plan, lambda folder: work(announce(folder)), out, force))
    else:
        logging.getLogger("kgembed").setLevel(logging.ERROR)
        path = announce()
        if not store.is_artifact(path):  # a folder to work in, and not yet the result
            work(path)
            path = announce()
    # Not after a fault: NCCL would wait here for the others, which wait for this process. If it simply
    # exits, torchrun ends them.
    dist.destroy_process_group()
    return path
