"""What the two examples share: toy calorimeter images, and a way to run trigsmith."""

import argparse
import csv
import random
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path


class Image:
    """The transverse momentum, in GeV, in each cell of a square grid."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.cells = [0.0] * (side * side)

    def deposit(self, row: float, column: float, pt: float) -> None:
        """Adds a particle, whose place is counted in cells from the middle."""
        row, column = row + self.side / 2, column + self.side / 2
        if 0 <= row < self.side and 0 <= column < self.side:
            self.cells[int(row) * self.side + int(column)] += pt


def spray(
    rng: random.Random, centre: tuple[float, float], width: float, pt: float, particles: int
) -> list[tuple[float, float, float]]:
    """The row, column and momentum of particles that share `pt` around a centre."""
    shares = [rng.expovariate(1) for _ in range(particles)]
    scale = pt / sum(shares)
    return [(rng.gauss(centre[0], width), rng.gauss(centre[1], width), s * scale) for s in shares]


class Workshop:
    """The folder that an example works in, and its command line."""

    def __init__(self, description: str | None, folder: str, events: int) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--trigsmith", default="trigsmith", help="the program to run")
        parser.add_argument("--folder", default=folder, type=Path, help="where files are written")
        parser.add_argument("--events", default=events, type=int, help="how many to train on")
        arguments = parser.parse_args()
        self.program: str = arguments.trigsmith
        self.folder: Path = arguments.folder
        self.events: int = arguments.events
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, header: Sequence[str], rows: Iterable[Sequence[float]]) -> None:
        with (self.folder / name).open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(header)
            table.writerows([f"{value:.4g}" for value in row] for row in rows)

    def run(self, line: str) -> str:
        """Shows and runs a trigsmith command, in which `@` is the folder. Gives what it prints."""
        words = [word.replace("@", str(self.folder)) for word in line.split()]
        print("$ trigsmith", shlex.join(words), flush=True)
        command = [self.program, *words]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def predict(self, model: str) -> list[list[float]]:
        """A model's predictions for the test events."""
        lines = self.run(f"predict @/{model} --data @/test.csv").splitlines()
        return [[float(cell) for cell in line.split(",")] for line in lines[1:]]
