"""Averages the weights of networks that were trained from one start (Wortsman et al., 2022).

usage: python -m bench.generate.average_weights OUTPUT NETWORK...
"""

import sys

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array


def main(output: str, *paths: str) -> None:
    models = [onnx.load(path) for path in paths]
    weights = [{tensor.name: to_array(tensor) for tensor in model.graph.initializer} for model in models]
    for tensor in models[0].graph.initializer:
        tensor.CopyFrom(from_array(np.mean([each[tensor.name] for each in weights], axis=0), tensor.name))
    onnx.save(models[0], output)


if __name__ == "__main__":
    main(*sys.argv[1:])
