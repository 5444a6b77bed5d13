"""Choosing where torch runs, and saying why a GPU cannot be used."""

import ctypes
import logging
import os
import re
import sys
from importlib.metadata import version
from typing import NamedTuple

from kgembed.common.errors import InputError

log = logging.getLogger(__name__)

_MAJOR, _MINOR = 75, 76  # the driver's numbers for a card's compute capability

# Torch's threads wait for one another by spinning, by default for milliseconds. Where another program has
# one of the cores, training then takes tens of times as long. OpenMP reads this once, as torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


class Card(NamedTuple):
    capability: tuple[int, int]
    driver: tuple[int, int]  # the newest CUDA that the driver runs


def find_card(index: int = 0) -> Card | None:
    """An NVIDIA GPU, as its driver reports it. That takes no torch."""
    count, number, major, minor = (ctypes.c_int() for _ in range(4))
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or index >= count.value:
            return None
        driver.cuDriverGetVersion(ctypes.byref(number))
        driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, index)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, index)
    except (OSError, AttributeError):
        return None
    return Card((major.value, minor.value), (number.value // 1000, number.value % 1000 // 10))


def _remedy(card: Card) -> str:
    """CUDA 13's wheels start at compute capability 7.5. CUDA 12.6's run from 5.0 to 9.0."""
    if card.capability < (5, 0):
        return "No wheel of this torch supports so old a card."
    is_old = card.capability < (7, 5) or (card.driver < (13, 0) and card.capability < (10, 0))
    wheel, needed = ("cu126", 12) if is_old else ("cu130", 13)
    first = f"Update the driver to one for CUDA {needed}, then run" if card.driver[0] < needed else "Run"
    release = version("torch").partition("+")[0]
    return (
        f"{first}: pip install torch=={release}+{wheel} --index-url https://download.pytorch.org/whl/{wheel}"
    )


def _obstacle(card: Card) -> str | None:
    """Why torch cannot use the card, and what to install."""
    built, codes, is_available = None, [], False
    if not version("torch").endswith("+cpu"):
        import torch

        built, is_available = torch.version.cuda or torch.version.hip, torch.cuda.is_available()
        codes = [int(number) for name in torch.cuda.get_arch_list() for number in re.findall(r"\d+", name)]
    if not built:
        cause = "this torch is built for CPUs only"
    elif not is_available:
        cause = "its driver, for CUDA {}.{}, does not run this torch's CUDA {}".format(*card.driver, built)
    elif codes and divmod(min(codes), 10) > card.capability:
        cause = "its compute capability, {}.{}, is too old for this torch".format(*card.capability)
    elif codes and max(codes) // 10 < card.capability[0]:
        cause = "its compute capability, {}.{}, is too new for this torch".format(*card.capability)
    else:
        return None
    return f"The GPU cannot be used: {cause}. {_remedy(card)}"


def choose_device(requested: str = "auto") -> str:
    """Resolve `auto` to CUDA where there is a GPU that works, and check a device that was named."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,4})?", requested):
        raise InputError(f"Unknown device {requested!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if requested == "cpu":
        return "cpu"
    index = int(requested.partition(":")[2] or 0)
    card = find_card(index)
    obstacle = card and _obstacle(card)
    if requested == "auto":  # without a card, a repeated command or a prediction does not wait for torch
        if obstacle:
            log.warning("Running on the CPU. %s", obstacle)
        return "cuda" if card and not obstacle else "cpu"
    if obstacle:
        raise InputError(obstacle)

    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if index >= gpus:
        raise InputError(f"There is no device {requested}: torch sees {gpus} GPUs. Use --device cpu.")
    return requested


def has_bfloat16(device: str) -> bool:
    """Whether large products are faster in bfloat16 there."""
    import torch

    if device == "cpu":  # AMD since Zen 4, and Intel's servers; elsewhere it is emulated, and slow
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cuda.is_bf16_supported(including_emulation=False)
