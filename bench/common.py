"""What the benchmarks share: where things are, how a process is timed, how a table is printed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
TRIGSMITH = CHECKOUT / "target" / "release" / "trigsmith"

Word = str | int | float | Path


def shared(path: str) -> Path:
    """A public model or data set, from the folder beside the checkout."""
    found = CHECKOUT.parent / "shared" / path
    if not found.exists():
        sys.exit(f"this benchmark needs ../shared/{path}, which is absent")
    return found


@dataclass
class Run:
    """One finished process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str
    messages: str


def run(*command: Word, threads: int | None = None, keep_output: bool = True) -> Run:
    """Runs a command, which must succeed, under GNU time."""
    environment = dict(os.environ)
    if threads:
        environment |= {"RAYON_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
    # A child of Python would count Python's own memory in its peak.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)],
            stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=environment,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        user, system, kilobytes = map(float, usage.read().split())
    return Run(seconds, user + system, kilobytes / 1024, done.stdout or "", done.stderr)


def trigsmith(*arguments: Word, threads: int | None = None, keep_output: bool = True) -> Run:
    """Runs the release build."""
    return run(TRIGSMITH, *arguments, threads=threads, keep_output=keep_output)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is known."""
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
