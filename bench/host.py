"""Nanoseconds per event on one core: the generated crate beside the fastest libraries.

Arguments pick the models whose names contain them. What is slow to make (trained models, and the
peers' compiled libraries) is kept in target/bench/host, so a second run only times.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import lleaves
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import tl2cgen
import treelite
import xgboost
import ydf
from onnx import helper, numpy_helper

from common import CHECKOUT, print_table, run, shared, trigsmith

CACHE = CHECKOUT / "target" / "bench" / "host"
ROWS = 20_000
MANIFEST = """[package]
name = "timer"
edition = "2024"
[dependencies]
model = { path = "../compiled/rust" }
[workspace]
"""


@dataclass
class Case:
    """A model file, and the events to compile it with and to time it on."""

    name: str
    model: Path
    train: Path
    test: Path

    def rows(self) -> np.ndarray:
        """The test events, repeated up to a number that no branch predictor can learn."""
        events = pd.read_csv(self.test).drop(columns="target").to_numpy(np.float32)
        return np.resize(events, (ROWS, events.shape[1]))


def public(file: str) -> Case:
    data = file.split("_")[0]
    train, test = (shared(f"data/{data}_{part}.csv") for part in ("train", "test"))
    return Case(Path(file).stem, shared(f"models/{file}"), train, test)


def boosted(name: str, trees: int, depth: int) -> Case:
    case = public("higgs_xgb_100x4.json")
    case.name, case.model = name, CACHE / f"{name}.json"
    if not case.model.exists():
        events = pd.read_csv(case.train)
        matrix = xgboost.DMatrix(events.drop(columns="target"), events["target"])
        options = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.05}
        xgboost.train(options, matrix, trees).save_model(case.model)
    return case


def network(name: str, shape: list[int], filters: list[int], widths: list[int]) -> Case:
    """Seeded random weights and events: 3x3 convolutions with 2x2 pools, then dense layers."""
    case = Case(name, CACHE / f"{name}.onnx", CACHE / f"{name}.csv", CACHE / f"{name}.csv")
    if case.model.exists():
        return case
    rng = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def add(kind: str, weights: tuple[int, ...] = (), **attributes: object) -> None:
        operands = [f"v{len(nodes)}"]
        for size in (weights, weights[:1]) if weights else ():
            values = rng.normal(0, np.sqrt(2 / np.prod(weights[1:])), size).astype(np.float32)
            operands.append(f"w{len(constants)}")
            constants.append(numpy_helper.from_array(values, operands[-1]))
        nodes.append(helper.make_node(kind, operands, [f"v{len(nodes) + 1}"], **attributes))  # type: ignore[arg-type]

    image = shape
    for count in filters:
        add("Conv", (count, image[0], 3, 3), pads=[1] * 4)
        add("Relu")
        add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        image = [count, image[1] // 2, image[2] // 2]
    add("Flatten")
    for before, after in pairwise([int(np.prod(image)), *widths]):
        add("Gemm", (after, before), transB=1)
        add("Relu")
    nodes.pop()
    first = helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, ["n", *shape])
    last = helper.make_tensor_value_info(
        f"v{len(nodes)}", onnx.TensorProto.FLOAT, ["n", widths[-1]]
    )
    graph = helper.make_graph(nodes, name, [first], [last], constants)
    opsets = [helper.make_opsetid("", 17)]
    events = pd.DataFrame(rng.normal(size=(1000, int(np.prod(shape))))).add_prefix("x")
    events.assign(target=0).to_csv(case.train, index=False, float_format="%.4f")
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), case.model)
    return case


def cases() -> Iterator[Case]:
    CACHE.mkdir(parents=True, exist_ok=True)
    for file in ("magic_xgb_100x4.json", "digits_xgb_20x3.json", "magic_lgb_300x31.txt"):
        yield public(file)
    yield boosted("higgs_xgb_500x6", 500, 6)
    yield boosted("higgs_xgb_40x16", 40, 16)
    yield public("magic_mlp_64_32_32.onnx")
    yield public("higgs_mlp_12_10.onnx")
    yield network("mlp_57_32_16_8", [57], [], [32, 16, 8])
    yield network("mlp_200_256_128_10", [200], [], [256, 128, 10])
    yield network("cnn_16x16_8_16_32_10", [1, 16, 16], [8, 16], [32, 10])


def timer(case: Case, isa: str) -> Path:
    """Builds the timing program with a plain `cargo build --release`."""
    project = CACHE / case.name / "timer"
    (project / "src").mkdir(parents=True, exist_ok=True)
    (project / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(CHECKOUT / "bench" / "host_timer.rs", project / "src" / "main.rs")
    build = ["cargo", "build", "--quiet", "--release", "--target-dir", isa]
    subprocess.run(build, cwd=project, env=os.environ | {"TRIGSMITH_ISA": isa}, check=True)
    return project / isa / "release" / "timer"


def ours(case: Case, rows: np.ndarray) -> list[float]:
    """Batch and one event on AVX2, and then on the best that this processor has."""
    folder = CACHE / case.name
    folder.mkdir(exist_ok=True)
    options = ["--label", "target", "--name", "model", "--emit", "rust"]
    trigsmith("compile", case.model, "--data", case.train, *options, "-o", folder / "compiled")
    rows.tofile(folder / "rows")
    outputs = [run(timer(case, isa), folder / "rows").output for isa in ("avx2", "avx512")]
    return [float(word) for output in outputs for word in output.split()]


def per_event(predict: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter_ns()
        predict()
        times.append(time.perf_counter_ns() - start)
    return min(times) / ROWS


def time_xgboost(case: Case, rows: np.ndarray) -> float:
    booster = xgboost.Booster({"nthread": 1}, model_file=case.model)
    return per_event(
        lambda: booster.inplace_predict(rows, predict_type="margin", validate_features=False)
    )


def time_tl2cgen(case: Case, rows: np.ndarray) -> float:
    library = CACHE / case.name / "tl2cgen.so"
    if not library.exists():
        loaders = treelite.frontend
        load = loaders.load_xgboost_model if "xgb" in case.name else loaders.load_lightgbm_model
        options = {"quantize": 1}
        tl2cgen.export_lib(load(case.model), "gcc", library, options, nthread=1)
    predictor = tl2cgen.Predictor(library, nthread=1)
    matrix = tl2cgen.DMatrix(rows.astype(predictor.threshold_type))
    return per_event(lambda: predictor.predict(matrix, pred_margin=True))


def time_lleaves(case: Case, rows: np.ndarray) -> float:
    model = lleaves.Model(case.model)
    model.compile(cache=CACHE / case.name / "lleaves.o", raw_score=True)
    doubles = rows.astype(np.float64)
    return per_event(lambda: model.predict(doubles, n_jobs=1))


def time_ydf(case: Case, rows: np.ndarray) -> float:
    """YDF reads no other tool's files, so it trains trees of the same shape on the same events."""
    saved, events = CACHE / case.name / "ydf", pd.read_csv(case.train).astype({"target": int})
    if not saved.exists():
        trees, depth = map(int, case.name.split("_")[-1].split("x"))
        shape: dict[str, int | str] = {"max_depth": depth + 1}
        if "lgb" in case.name:
            shape = {
                "max_num_nodes": depth,
                "max_depth": -1,
                "growing_strategy": "BEST_FIRST_GLOBAL",
            }
        learner = ydf.GradientBoostedTreesLearner(
            "target", num_trees=trees, early_stopping="NONE", validation_ratio=0.0, **shape
        )
        learner.train(events).save(str(saved))
    table = pd.DataFrame(rows, columns=events.columns.drop("target"))
    timing = ydf.load_model(str(saved)).benchmark(table, 0.3, 0.1, batch_size=1000, num_threads=1)
    return float(timing.duration_per_example * 1e9)


def time_onnxruntime(case: Case, rows: np.ndarray) -> float:
    """At the best of several batch sizes, and without the classifier's labels and link."""
    model = onnx.load(case.model)
    last = [node for node in model.graph.node if node.op_type in ("Gemm", "Add")][-1].output[0]
    del model.graph.output[:]
    model.graph.output.append(helper.make_empty_tensor_value_info(last))
    del model.graph.node[1 + [last in node.output for node in model.graph.node].index(True) :]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    port = session.get_inputs()[0]
    events = rows.reshape(-1, *port.shape[1:])

    def in_batches(size: int) -> float:
        feeds = [{port.name: batch} for batch in np.split(events, ROWS // size)]
        return per_event(lambda: [session.run(None, feed) for feed in feeds])

    return min(in_batches(size) for size in (50, 250, 1000, 5000))


def measure(case: Case) -> list[str]:
    rows = case.rows()
    batch, event, *best = ours(case, rows)
    peers = {
        ".json": {"XGBoost": time_xgboost, "tl2cgen": time_tl2cgen, "YDF": time_ydf},
        ".txt": {"lleaves": time_lleaves, "tl2cgen": time_tl2cgen, "YDF": time_ydf},
        ".onnx": {"onnxruntime": time_onnxruntime},
    }[case.model.suffix]
    if case.model.parent == CACHE:
        peers.pop("tl2cgen", None)  # It takes minutes to compile forests of this size.
    times = {name: peer(case, rows) for name, peer in peers.items()}
    fastest = min(times.values())
    listed = ", ".join(f"{name} {value:,.0f}" for name, value in times.items())
    speeds = [f"{value:,.1f} ({fastest / value:.1f}x)" for value in (batch, event, *best)]
    return [case.name, listed, *speeds]


if __name__ == "__main__":
    ydf.verbose(0)
    chosen = (case for case in cases() if any(word in case.name for word in sys.argv[1:] or [""]))
    ways = ["batch, AVX2", "one event, AVX2", "batch, best", "one event, best"]
    print_table(["model", "peers, in batches", *ways], map(measure, chosen))
