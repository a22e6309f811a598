"""The keyword options of each call, for editors and type checkers.

`trigsmith COMMAND --help` explains each. A test keeps these lists equal to the command line's.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from ._data import File

Kind = Literal[
    "bdt",
    "adaboost",
    "forest",
    "bagging",
    "tree",
    "qda",
    "knn",
    "linear",
    "logistic",
    "mlp",
    "cnn",
    "deepset",
]
Column = str | ArrayLike | None
"""A column's name or, with events in memory, a value for each event."""
Names = str | Sequence[str] | None
Files = File | Sequence[File] | None
Ports = File | Mapping[str, Mapping[str, Mapping[str, Any]]] | None
"""A ports file, or its tables: `{"inputs": {"pt": {"range": [0, 2048]}}}`."""
Language = Literal["rust", "hls", "verilog", "vhdl"]


class EventOptions(TypedDict, total=False):
    label: Column
    weight: Column
    features: Names
    exclude: Names
    missing: float | Literal["none", "nan"] | None


class TrainOptions(EventOptions, total=False):
    task: Literal["classification", "regression"] | None
    seed: int | None
    signal: Files
    background: Files
    signal_label: str | int | None
    targets: Names
    balance: bool
    teacher: Any
    hold_out: float | None
    folds: int | None
    learning_rate: float | None
    luts: int | None
    sweep: bool
    ports: Ports
    max_latency: str | None
    clock: str | None
    part: str | None
    primitives: bool
    trees: int | None
    depth: int | None
    min_leaf: int | None
    feature_fraction: float | None
    subsample: float | None
    l2: float | None
    early_stopping: int | None
    increasing: Names
    decreasing: Names
    hidden: int | Sequence[int] | None
    activation: str | None
    output_function: str | None
    loss: str | None
    optimizer: str | None
    epochs: int | None
    batch_size: int | None
    weight_decay: float | None
    print_loss: bool
    image: str | Sequence[int] | None
    particles: int | None
    filters: int | Sequence[int] | None
    kernel: int | None
    pool: str | None
    validation: float | None
    regularisation: float | None
    shared_covariance: bool
    neighbours: int | None
    distance: str | None
    power: float | None
    distance_weights: bool
    unscaled: bool


class CompileOptions(EventOptions, total=False):
    name: str | None
    emit: Language | Sequence[Language] | None
    ports: Ports
    tolerance: float | None
    for_: Literal["fpga", "mcu"] | None
    max_efficiency_loss: str | float | None
    rate: str | None
    input_rate: str | None
    requantise: bool
    link: bool
    thresholds: int | None
    class_: int | None
    argmax: bool
    optimize: Literal["speed", "size"] | None
    clock: str | None
    stages: int | None
    max_latency: str | None
    reuse: int | None
    multipliers: str | None
    part: str | None
    primitives: bool


class VerifyOptions(EventOptions, total=False):
    on: Names
    against: File | None
    simulate: int | None
    max_instructions: int | None
    max_flash: int | None
    max_stack: int | None


class ReportOptions(EventOptions, total=False):
    rate: str | None
    input_rate: str | None
    class_: str | int | None
    target_output: int | None
    versus: Column
    event: Column
    background_events: int | Literal["rows"] | None
    background: Files
    signal: Files
