"""Adders for a random 8-bit matrix times signed bytes, at most two adders above the least depth."""

import subprocess

import numpy as np

from common import CHECKOUT, print_table

# The adders of da4ml 0.6 for the same matrices.
PEER = {16: 361, 32: 1341, 64: 4891}
COMMAND = "cargo run --quiet --release --package trigsmith-codegen --example shift_add"


def measure(size: int, density: float) -> list[object]:
    random = np.random.default_rng(0)
    matrix = random.integers(-128, 128, (size, size)) * (random.random((size, size)) < density)
    text = "\n".join(" ".join(map(str, output)) for output in matrix.T)
    adders, seconds = subprocess.check_output(
        COMMAND.split(), cwd=CHECKOUT, input=text, text=True
    ).split()
    peer = PEER.get(size, "") if density == 1 else ""
    return [f"{size} x {size}", f"{density:.0%}", peer, adders, f"{float(seconds):.3f}"]


if __name__ == "__main__":
    cases = [(16, 1.0), (32, 1.0), (64, 1.0), (256, 1.0), (1024, 0.05)]
    header = ["matrix", "not zero", "da4ml", "trigsmith", "seconds"]
    print_table(header, (measure(*case) for case in cases))
