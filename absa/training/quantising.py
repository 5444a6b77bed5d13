"""A graph's products with stored matrices, in 8-bit integers.

ONNX Runtime's own quantiser gives a whole batch one scale, so a row's answer would depend on its
neighbours. Here each token has its own.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

# Without VNNI, a CPU adds pairs of products in 16 bits. Weights of 7 bits cannot overflow them.
_LARGEST_WEIGHT, _LARGEST_STATE = 63, 127
_SMALLEST = 1 << 10  # numbers in a matrix that is worth it; the last layers have fewer
_LARGE_TABLE = 1 << 26  # numbers; a multilingual encoder's word pieces are most of its memory


def _token_by_token(states: str, is_gelu: bool) -> list[onnx.NodeProto]:
    """The states in int8, and each token's step. Every pass over all the numbers takes 1% of a prediction."""
    sizes, most, peak, step, steps, count, zeros, rows, rounded, shape = (
        f"{states} {name}"
        for name in ("sizes", "most", "peak", "step", "steps", "count", "zeros", "rows", "rounded", "shape")
    )
    return [
        make_node("Identity" if is_gelu else "Abs", [states], [sizes]),
        make_node("ReduceMax", [sizes, "last axis"], [most]),
        make_node("Max", [most, "gelu's dip" if is_gelu else "least peak"], [peak]),
        make_node("Div", [peak, "largest state"], [step]),  # [S, T, 1]
        # QuantizeLinear takes a step for each place on one axis, so the tokens become rows.
        make_node("Reshape", [step, "last axis"], [steps]),  # [S * T]
        make_node("Shape", [steps], [count]),
        make_node("Expand", ["zero", count], [zeros]),
        make_node("Flatten", [states], [rows], axis=-1),
        make_node("QuantizeLinear", [rows, steps, zeros], [rounded], axis=0),
        make_node("Shape", [states], [shape]),
        make_node("Reshape", [rounded, shape], [f"{states} int8"]),
    ]


def quantise(original: bytes) -> bytes:
    model = onnx.load_from_string(original)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    constants: dict[str, NDArray[Any]] = {
        "last axis": np.array([-1]),
        "least peak": np.array(1e-12, np.float32),
        "gelu's dip": np.array(0.171, np.float32),  # no result of it is further below zero
        "largest state": np.array(_LARGEST_STATE, np.float32),
        "one": np.array(1, np.float32),
        "zero": np.array(_LARGEST_STATE + 1, np.uint8),
    }
    nodes, quantised, activated = [], set(), set()
    for node in model.graph.node:
        if node.op_type == "Gelu":  # by tanh it is faster, and errs by far less than a step of int8
            nodes.append(make_node("FastGelu", node.input, node.output, domain="com.microsoft"))
            activated.update(node.output)
            continue
        table = stored.get(node.input[0]) if node.op_type == "Gather" else None
        if table is not None and len(table.dims) == 2 and np.prod(table.dims) >= _LARGE_TABLE:
            (name, ids), (result,), vectors = node.input, node.output, to_array(table)
            steps = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12) / _LARGEST_STATE
            constants |= {f"{name} int8": (vectors / steps).round().astype(np.int8), f"{name} steps": steps}
            nodes += [
                make_node("Gather", [f"{name} int8", ids], [f"{result} int8"]),
                make_node("Cast", [f"{result} int8"], [f"{result} unscaled"], to=onnx.TensorProto.FLOAT),
                make_node("Gather", [f"{name} steps", ids], [f"{result} steps"]),
                make_node("Mul", [f"{result} unscaled", f"{result} steps"], [result]),
            ]
            continue
        matrix = stored.get(node.input[1]) if node.op_type == "MatMul" else None
        if matrix is None or len(matrix.dims) != 2 or np.prod(matrix.dims) < _SMALLEST:
            nodes.append(node)
            continue
        (states, name), (result,), weights = node.input, node.output, to_array(matrix)
        if states not in quantised:
            quantised.add(states)
            nodes += _token_by_token(states, states in activated)
        steps = np.abs(weights).max(axis=0).clip(min=1e-12) / _LARGEST_WEIGHT  # one for each output
        constants |= {f"{name} int8": (weights / steps).round().astype(np.int8), f"{name} steps": steps}
        factors = [f"{states} int8", f"{name} int8", "one", f"{name} steps", "zero"]
        nodes += [
            make_node("MatMulIntegerToFloat", factors, [f"{result} unscaled"], domain="com.microsoft"),
            make_node("Mul", [f"{result} unscaled", f"{states} step"], [result]),
        ]

    used = {name for node in nodes for name in node.input}
    tensors = [*stored.values(), *(from_array(values, name) for name, values in constants.items())]
    graph = onnx.helper.make_graph(
        nodes,
        model.graph.name,
        model.graph.input,
        model.graph.output,
        [tensor for tensor in tensors if tensor.name in used],
    )
    opsets = [*model.opset_import, make_opsetid("com.microsoft", 1)]
    return onnx.helper.make_model(
        graph, opset_imports=opsets, ir_version=model.ir_version
    ).SerializeToString()
