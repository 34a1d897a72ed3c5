"""Running an ONNX model: by ONNX Runtime or, on a Python that it has no wheel for, by tract."""

import os
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path

from engrain.classifier.types import Array

Run = Callable[[Mapping[str, Array]], Array]
"""Inputs by name in, of which the model takes those it knows; its first output out."""


def open_model(path: Path) -> Run:
    return open_with_onnxruntime(path) if find_spec("onnxruntime") else open_with_tract(path)


def open_with_onnxruntime(path: Path) -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as the library is imported.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Cores are better spent on several texts.
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda given: session.run(None, {name: given[name] for name in names})[0]


def open_with_tract(path: Path) -> Run:
    import tract

    model = tract.onnx().load(path)
    names = [model.input_name(place) for place in range(model.input_count())]
    runnable = model.into_model().into_runnable()
    return lambda given: runnable.run([given[name] for name in names])[0].to_numpy()
