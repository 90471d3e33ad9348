"""A fitted model as an ONNX graph. It works in double as descend does."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from descend import _core
from descend._core import InputError
from descend._labels import Doubles

if TYPE_CHECKING:
    from onnx import ModelProto

# Old enough for any runtime in use.
_OPSET = 17
_IR_VERSION = 8
_MOST_BYTES = 2**31 - 2**24  # Of a protocol buffer, less room for all but the weights.


class _Graph:
    def __init__(self) -> None:
        try:
            import onnx
        except ImportError as error:
            raise ImportError("to_onnx needs the onnx package: pip install onnx") from error
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, and gives its result's name. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def cast(self, value: str, dtype: Any) -> str:
        return self("Cast", value, to=self._type(dtype))

    def describe(self, name: str, dtype: Any, columns: int | None) -> Any:
        shape = ["rows"] if columns is None else ["rows", columns]
        return self.onnx.helper.make_tensor_value_info(name, self._type(dtype), shape)

    def give(self, name: str, value: str, dtype: Any, columns: int | None) -> None:
        self.nodes.append(self.onnx.helper.make_node("Identity", [value], [name]))
        self.outputs.append(self.describe(name, dtype, columns))

    def _type(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def onnx_model(
    schema: _core.Schema,
    loss: str,
    coef: Doubles,
    intercept: Doubles,
    classes: NDArray[Any] | None,
    dtype: Any,
) -> "ModelProto":
    """`coef` has a row for each output. With several labels, `classes` are no and yes."""
    _require_plain_numbers(schema)
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    if coef.nbytes > _MOST_BYTES:
        raise InputError("the model's weights are over 2 GB, which is more than ONNX holds")
    graph = _Graph()
    rows = _mended(graph, graph.cast("X", np.float64), schema)
    decisions = graph("Add", graph("MatMul", rows, coef.T), intercept)
    targets = schema.target_count if schema.target_count > 1 else None
    if classes is None:
        values = graph("Exp", decisions) if loss in _core.log_link_losses else decisions
        values = values if targets else graph("Squeeze", values, np.array([1]))
        graph.give("prediction", graph.cast(values, dtype), dtype, targets)
    else:
        labels = _labels_for_onnx(classes)
        places = _places(graph, decisions, len(coef), targets)
        graph.give("label", graph("Gather", labels, places), labels.dtype, targets)
        if loss in _core.probabilistic_losses:
            shares = _probabilities(graph, decisions, loss, len(coef), targets)
            graph.give("probabilities", graph.cast(shares, dtype), dtype, targets or len(classes))
    helper = graph.onnx.helper
    given = [graph.describe("X", dtype, schema.features)]
    model: ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, "descend", given, graph.outputs, graph.constants),
        producer_name="descend",
        producer_version=_core.version,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    if schema.has_header:
        helper.set_model_props(model, {"features": json.dumps(schema.feature_names())})
    return model


def _require_plain_numbers(schema: _core.Schema) -> None:
    reasons = {
        "plain": "has categories",
        "date": "holds dates",
        "time": "holds times of day",
        "duration": "holds durations",
        "text": "is text",
        "hashed": "has hashed categories",
        "crossed": "is crossed with another",
    }
    found = [
        f"the column {each.name!r} {reasons[each.kind]}"
        for each in schema.columns
        if not each.is_number
    ]
    if found or schema.hash_bits > 0:
        raise InputError(
            f"this model cannot go to ONNX, which is given only a matrix of numbers: "
            f"{found[0] if found else 'some of its columns are crossed'}. "
            "Encode the columns as numbers yourself, and fit to those."
        )


def _mended(graph: _Graph, rows: str, schema: _core.Schema) -> str:
    """A table's missing values get their training mean, and wild cells are clipped."""
    if columns := schema.columns:
        missing = graph("IsNaN", rows)
        for at in range(max(len(column.placeholders) for column in columns)):
            codes = np.array([(column.placeholders[at:] or [np.nan])[0] for column in columns])
            missing = graph("Or", missing, graph("Equal", rows, codes))
        rows = graph("Where", missing, np.array([column.fill for column in columns]), rows)
    if bounds := schema.bounds:
        least, most = np.full(schema.features, -np.inf), np.full(schema.features, np.inf)
        for each in bounds:
            least[each.feature], most[each.feature] = each.least, each.most
        rows = graph("Min", graph("Max", rows, least), most)
    return rows


def _labels_for_onnx(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "biuf":
        return classes
    return np.array(
        [each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in classes],
        object,
    )


def _places(graph: _Graph, decisions: str, outputs: int, targets: int | None) -> str:
    if outputs > 1 and not targets:
        return graph("ArgMax", decisions, axis=1, keepdims=0)
    is_later = graph.cast(graph("Greater", decisions, 0.0), np.int64)
    return is_later if targets else graph("Squeeze", is_later, np.array([1]))


def _probabilities(
    graph: _Graph, decisions: str, loss: str, outputs: int, targets: int | None
) -> str:
    if loss == "log_loss":
        if targets:
            return graph("Reciprocal", graph("Add", graph("Exp", graph("Neg", decisions)), 1.0))
        if outputs == 1:
            decisions = graph("Mul", decisions, np.array([0.0, 1.0]))
        return graph("Softmax", decisions, axis=1)
    # modified_huber gives each class a share of its decision, clipped to [−1, 1], plus 1.
    if outputs == 1:
        decisions = graph("Mul", decisions, np.array([-1.0, 1.0]))
    shares = graph("Add", graph("Min", graph("Max", decisions, -1.0), 1.0), 1.0)
    if targets:
        return graph("Div", shares, 2.0)
    total = graph("ReduceSum", shares, np.array([1]))
    return graph(
        "Where", graph("Greater", total, 0.0), graph("Div", shares, total), 1 / max(outputs, 2)
    )
