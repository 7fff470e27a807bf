"""Converts MediaPipe's two face models, which use only ten kinds of operation, from TFLite to ONNX.

The result takes a batch of one BGR picture as bytes, so that callers convert nothing.
"""

from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

DTYPES = {tflite.TensorType.FLOAT32: "f4", tflite.TensorType.FLOAT16: "f2", tflite.TensorType.INT32: "i4"}


def convert(flatbuffer: bytes, *, signed_input: bool) -> bytes:
    """`signed_input` is for a model that wants pixels from -1 to 1, not from 0 to 1."""
    return bytes(Converter(tflite.Model.GetRootAsModel(flatbuffer), signed_input).model().SerializeToString())


class Converter:
    """Pictures are channels-last in TFLite and channels-first here, until they are flattened."""

    def __init__(self, source: Any, signed_input: bool) -> None:
        self._source, self._graph, self._signed_input = source, source.Subgraphs(0), signed_input
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._names: dict[int, str] = {}
        self._constants: dict[int, NDArray[Any]] = {}

    def model(self) -> onnx.ModelProto:
        graph, picture = self._graph, self._graph.Inputs(0)
        pixels = self._add("Cast", self._add("Transpose", "picture", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        self._names[picture] = self._add("Sub", pixels, np.array(127.5, "f4")) if self._signed_input else pixels
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            kind = tflite.opcode2name(self._source.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            inputs, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
            if kind == "DEQUANTIZE":
                self._constants[output] = self._constant(inputs[0]).astype("f4")
            else:
                self._names[output] = self._translate(kind, operator, inputs, output)
        outputs = [
            helper.make_tensor_value_info(self._names[index], TensorProto.FLOAT, None)
            for index in graph.OutputsAsNumpy()
        ]
        entry = helper.make_tensor_value_info("picture", TensorProto.UINT8, self._shape(picture))
        whole = helper.make_graph(self._nodes, "face", [entry], outputs, self._weights)
        return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def _translate(self, kind: str, operator: Any, inputs: list[int], output: int) -> str:
        first = self._names[inputs[0]]
        match kind:
            case "CONV_2D":
                kernel = self._constant(inputs[1]).transpose(0, 3, 1, 2)
                if inputs[0] == self._graph.Inputs(0):
                    kernel = kernel[:, ::-1] / (127.5 if self._signed_input else 255)
                window = self._window(_options(operator, tflite.Conv2DOptions), inputs[0], output, kernel.shape[2])
                return self._add("Conv", first, kernel, self._constant(inputs[2]), **window)
            case "DEPTHWISE_CONV_2D":
                kernel = self._constant(inputs[1]).transpose(3, 0, 1, 2)
                window = self._window(
                    _options(operator, tflite.DepthwiseConv2DOptions), inputs[0], output, kernel.shape[2]
                )
                return self._add("Conv", first, kernel, self._constant(inputs[2]), group=len(kernel), **window)
            case "MAX_POOL_2D":
                options = _options(operator, tflite.Pool2DOptions)
                return self._add("MaxPool", first, **self._window(options, inputs[0], output, options.FilterWidth()))
            case "PRELU":
                # Written as convolutions, it stays in onnxruntime's blocked layout and runs four times as fast.
                slopes = self._constant(inputs[1]).reshape(-1, 1, 1, 1)
                rising = self._add("Conv", self._add("Relu", first), 1 - slopes, group=len(slopes))
                return self._add("Add", self._add("Conv", first, slopes, group=len(slopes)), rising)
            case "PAD":
                # Only channels are padded. A convolution does that without leaving the blocked layout.
                widen = np.eye(self._shape(output)[3], self._shape(inputs[0])[3], dtype="f4")
                return self._add("Conv", first, widen[:, :, None, None])
            case "RELU":
                return self._add("Relu", first)
            case "ADD":
                return self._add("Add", first, self._names[inputs[1]])
            case "RESHAPE":
                channels_last = self._add("Transpose", first, perm=[0, 2, 3, 1])
                return self._add("Reshape", channels_last, np.array(self._shape(output), "i8"))
            case "CONCATENATION":
                axis = _options(operator, tflite.ConcatenationOptions).Axis()
                return self._add("Concat", *(self._names[index] for index in inputs), axis=axis)
        raise NotImplementedError(kind)

    def _window(self, options: Any, source: int, output: int, size: int) -> dict[str, list[int]]:
        """For a square window. TFLite puts an odd pixel of padding at the end."""
        if options.FusedActivationFunction():
            raise NotImplementedError("a fused activation")
        stride = options.StrideW()
        padding = max(0, (self._shape(output)[1] - 1) * stride + size - self._shape(source)[1])
        pads = [padding // 2] * 2 + [padding - padding // 2] * 2
        return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": pads}

    def _add(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self._weights.append(numpy_helper.from_array(value.copy(), f"weight{len(self._weights)}"))
            names.append(value if isinstance(value, str) else self._weights[-1].name)
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _shape(self, index: int) -> list[int]:
        return list(map(int, self._graph.Tensors(index).ShapeAsNumpy()))

    def _constant(self, index: int) -> NDArray[Any]:
        if index in self._constants:
            return self._constants[index]
        tensor = self._graph.Tensors(index)
        data = self._source.Buffers(tensor.Buffer()).DataAsNumpy()
        return np.asarray(data.view(DTYPES[tensor.Type()]).reshape(self._shape(index)))


def _options(operator: Any, kind: type) -> Any:
    options, table = kind(), operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    return options
