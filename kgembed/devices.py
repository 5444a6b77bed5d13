"""Choosing where torch runs."""

import ctypes
import re
import sys
from importlib.metadata import version

from kgembed.errors import InputError


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def choose_device(requested: str = "auto") -> str:
    """Resolve `auto` to CUDA where there is a GPU, and check a device that was named."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", requested):
        raise InputError(f"Unknown device {requested!r}. Choose from: auto, cpu, cuda, cuda:N.")
    # A repeated command, or a prediction on the CPU, should not wait for torch to import.
    if requested == "cpu" or (
        requested == "auto" and (version("torch").endswith("+cpu") or not _has_driver())
    ):
        return "cpu"

    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if requested == "auto":
        return "cuda" if gpus else "cpu"
    if int(requested.partition(":")[2] or 0) >= gpus:
        raise InputError(f"There is no device {requested}: torch sees {gpus} GPUs. Use --device cpu.")
    return requested


def has_bfloat16(device: str) -> bool:
    """Whether large products are faster in bfloat16 there."""
    import torch

    if device == "cpu":  # AMD since Zen 4, and Intel's servers; elsewhere it is emulated, and slow
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cuda.is_bf16_supported(including_emulation=False)
