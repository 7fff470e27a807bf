"""Averages a network's weights from before and after further training (Wortsman et al., 2022).

usage: python -m bench.generate.average_weights BEFORE AFTER OUTPUT
"""

import sys

import onnx
from onnx.numpy_helper import from_array, to_array

AFTER_SHARE = 0.7


def main(before: str, after: str, output: str) -> None:
    model, earlier = onnx.load(after), {each.name: to_array(each) for each in onnx.load(before).graph.initializer}
    for tensor in model.graph.initializer:
        later = to_array(tensor)
        tensor.CopyFrom(from_array(later + (1 - AFTER_SHARE) * (earlier[tensor.name] - later), tensor.name))
    onnx.save(model, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
