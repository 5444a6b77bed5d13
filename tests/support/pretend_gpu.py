"""A pretend GPU: the arithmetic stays on the CPU, and what CUDA would refuse raises `GpuFault`.

    python tests/support/pretend_gpu.py absa fit train.xml --device cuda

It finds wrong devices, wrong generators, and what a CUDA graph cannot replay. It says nothing of speed,
memory, NCCL or the kernels' own numerics.
"""

import sys
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__"}
_ACROSS = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "is_set_to"}
_capture = None


class GpuFault(RuntimeError):
    pass


def tensors_in(value):
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _tag(result):
    for tensor in tensors_in(result):
        tensor.untyped_storage().on_gpu = True
    return result


def _outside_a_capture(what):
    if _capture:
        raise GpuFault(f"{what} is not permitted while a graph is captured")


def _moved(tensor, to_gpu, dtype=None, copy=False):
    if to_gpu != on_gpu(tensor):
        _outside_a_capture("a copy between host and device")
    result = tensor.to(dtype or tensor.dtype, copy=copy or to_gpu != on_gpu(tensor))
    return _tag(result) if to_gpu else result


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.on_gpu = torch.device(device).type == "cuda"


class _Stream:
    def wait_stream(self, other):
        """All work is done in order."""


class _Devices(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, dict(options or {})
        given = list(tensors_in([arguments, options]))
        is_gpu = any(map(on_gpu, given))
        if name == "__get__":
            answers = {"device": CUDA, "is_cuda": True, "is_cpu": False} if is_gpu else {}
            attribute = getattr(function.__self__, "__name__", "")
            result = answers[attribute] if attribute in answers else function(*arguments)
            return _tag(result) if is_gpu else result
        if name in ("cpu", "cuda"):
            return _moved(arguments[0], name == "cuda")
        if name == "to":
            copy, own = options.pop("copy", False), given[0]
            device, dtype, *_ = torch._C._nn._parse_to(*arguments[1:], **options)
            to_gpu = on_gpu(given[-1]) if device is None or given[1:] else device.type == "cuda"
            return _moved(own, to_gpu, dtype, copy)
        if is_gpu and name in ("numpy", "__array__"):
            if not options.get("force"):
                raise GpuFault("can't convert a cuda tensor to numpy")
            return _moved(arguments[0], False).numpy(force=True)
        if is_gpu and name in _READS:
            _outside_a_capture("reading a value on the host")
            return function(*arguments, **options)
        if name == "_parse_to":
            return function(*arguments, **options)

        if options.get("device") is not None and torch.device(options["device"]).type != "meta":
            is_gpu, options["device"] = torch.device(options["device"]).type == "cuda", CPU
            if name in ("tensor", "as_tensor"):
                return _moved(function(*arguments, **options), is_gpu)
        elif name in _ACROSS:
            is_gpu = on_gpu(given[-1] if name == "__set__" else given[0])
        elif is_gpu:
            # CUDA takes scalars from the host, and indexes too.
            indexes = [*tensors_in(arguments[1])] if name in ("__getitem__", "__setitem__") else []
            for tensor in (tensor for tensor in given if not on_gpu(tensor) and tensor.dim()):
                if not any(tensor is index for index in indexes):
                    raise GpuFault(f"{name}: expected all tensors to be on the same device")
                _outside_a_capture("an index on the host")
        generator = options.get("generator")
        if generator is not None and getattr(generator, "on_gpu", False) != is_gpu:
            raise GpuFault(f"{name}: the generator is of another device")
        result = function(*arguments, **options)
        return _tag(result) if is_gpu else result


class _Graph(TorchDispatchMode):
    """Records operations with their very tensors and numbers, as a CUDA graph does, and then undoes them."""

    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options, tags = options or {}, function.tags
        is_masked = any(tensor.dtype == torch.bool for tensor in tensors_in(arguments[1:]))
        is_sized = torch.Tag.dynamic_output_shape in tags and (is_masked or "index" not in function.__name__)
        if is_sized or (torch.Tag.data_dependent_output in tags and any(map(on_gpu, tensors_in(arguments)))):
            _outside_a_capture(f"waiting for the result of {function}")
        if function.is_view or torch.Tag.inplace_view in tags:
            return function(*arguments, **options)
        named = dict(zip((one.name for one in function._schema.arguments), arguments, strict=False)) | options
        written = [
            named.get(one.name)
            for one in function._schema.arguments
            if one.alias_info and one.alias_info.is_write
        ]
        self.overwritten += [(tensor.detach(), tensor.clone()) for tensor in tensors_in(written)]
        result = function(*arguments, **options)
        self.calls.append((function, *tree_map_only(Tensor, Tensor.detach, (arguments, options, result))))
        return result

    @torch.no_grad()
    def replay(self):
        with torch._C.DisableTorchFunction():
            for function, arguments, options, outputs in self.calls:
                # oneDNN's LSTM keeps its workspace only while gradients are on.
                with torch.set_grad_enabled("rnn" in function.__name__):
                    fresh = function(*arguments, **options)
                for place, value in zip(tensors_in(outputs), tensors_in(fresh), strict=True):
                    place.copy_(value)


@contextmanager
def _capturing(graph, *_, **__):
    global _capture
    _capture = graph
    try:
        with graph:
            yield
    finally:
        _capture = None
    with torch.no_grad(), torch._C.DisableTorchFunction():
        for tensor, before in reversed(graph.overwritten):
            tensor.copy_(before)


def _on_the_host(function, check=lambda *_: None):
    """For torch's own code that sorts tensors by device in C++, where they are all on the CPU."""

    def call(*arguments, **options):
        check(*arguments[:1])
        with torch._C.DisableTorchFunction():
            return function(*arguments, **options)

    return call


def _require_capturable(optimiser):
    if not all(group["capturable"] for group in optimiser.param_groups):
        _outside_a_capture("an optimiser that is not capturable")


@contextmanager
def pretend_gpu():
    start_autocast = torch.autocast.__init__
    cuda = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_capability": lambda *_: (8, 6),
        "is_bf16_supported": lambda **_: True,
        "is_current_stream_capturing": lambda: _capture is not None,
        "synchronize": lambda *_: _outside_a_capture("synchronize"),
        "device": lambda _: nullcontext(),
        "stream": lambda _: nullcontext(),
        "Stream": _Stream,
        "current_stream": lambda *_: _Stream(),
        "get_rng_state": lambda *_: torch.get_rng_state(),
        "set_rng_state": lambda *_: None,
        "graph_pool_handle": lambda: None,
        "CUDAGraph": _Graph,
        "graph": _capturing,
    }
    patches = [
        mock.patch.multiple(torch.cuda, **cuda),
        mock.patch.object(torch.backends.cudnn, "is_acceptable", lambda _: False),
        # A CUDA build's optimisers would ask the real driver whether it is capturing.
        mock.patch.object(torch.accelerator, "current_accelerator", lambda **_: None),
        mock.patch.object(torch, "Generator", _Generator),
        mock.patch.object(
            torch.autocast,
            "__init__",
            lambda self, device_type, *a, **o: start_autocast(self, "cpu", *a, **o),
        ),
        mock.patch.object(
            torch.optim.AdamW, "step", _on_the_host(torch.optim.AdamW.step, _require_capturable)
        ),
        mock.patch.object(torch.nn.utils, "clip_grad_norm_", _on_the_host(torch.nn.utils.clip_grad_norm_)),
        _Devices(),
    ]
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        yield


if __name__ == "__main__":
    with pretend_gpu():
        import_module(f"{sys.argv[1]}.cli").cli(sys.argv[2:], prog_name=sys.argv[1])
