"""Makes a seeded toy sample of calorimeter pulses, and trains the example's two models on it.

A signal pulse is fast, a background pulse is slow, and each is eight samples of a 12-bit ADC.
Run it in this folder, with trigsmith on PATH.
"""

import math
import random
import subprocess
import tempfile
from pathlib import Path

HEADER = ",".join(f"adc{sample}" for sample in range(8)) + ",signal\n"
KEPT_EVENTS = 256


def pulse(rng: random.Random) -> str:
    signal = rng.random() < 0.3
    height, start = rng.uniform(200, 3200), rng.uniform(0, 1)
    decay = rng.gauss(1.0 if signal else 1.6, 0.15)
    times = (max(sample - start, 0) / decay for sample in range(8))
    counts = (200 + height * time * math.exp(1 - time) + rng.gauss(0, 40) for time in times)
    return ",".join(str(round(count)) for count in counts) + f",{int(signal)}\n"


def main() -> None:
    rng = random.Random(0)
    rows = [pulse(rng) for _ in range(5000)]
    Path("events.csv").write_text(HEADER + "".join(rows[:KEPT_EVENTS]))
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as training:
        training.write(HEADER + "".join(rows[KEPT_EVENTS:]))
        training.flush()
        for kind in (
            "bdt --trees 40 --depth 3 -o trees.json",
            "mlp --hidden 24,16 -o network.json",
        ):
            data = ["--data", training.name, "--label", "signal"]
            subprocess.run(["trigsmith", "train", *kind.split(), *data], check=True)


if __name__ == "__main__":
    main()
