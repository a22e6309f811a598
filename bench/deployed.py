"""Published HGQ2 models, with their own bits and as primitives, beside alkaid's estimates.

usage: cargo xtask bench deployed
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import print_table, shared, trigsmith

# alkaid 0.8.2's own estimates of LUTs and delay, and the processor time of its tracing.
ALKAID = {
    "hgq_jsc_733": (259, 8.7, 0.1),
    "hgq_jsc_750": (1068, 14.3, 0.1),
    "hgq_jsc_758": (1814, 17.1, 0.1),
    "hgq_jsc_771": (8938, 30.1, 0.3),
    "hgqlut_jsc_743": (183, 4.9, 0.1),
    "hgqlut_jsc_765": (1827, 9.2, 0.2),
    "hgq_tgc": (13509, 45.4, 1.6),
    "hgq_jsc_plf_32_3": (65485, 61.1, 13.3),
    "hgq_jet_linformer8": (212215, 121.8, 8.9),
    "hgq_jet_mha8": (225356, 119.6, 13.3),
}


def designs(scratch: Path) -> Iterator[list[object]]:
    for name, theirs in ALKAID.items():
        model, folder = shared(f"deployed/{name}/model.keras"), scratch / name
        done = trigsmith("compile", model, "--emit", "verilog", "--primitives", "-o", folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        ours = [manifest["estimate"]["sites"], f"{manifest['timing']['latency_ns']:.1f}"]
        yield [name, *ours, f"{done.cpu_seconds:.1f}", f"{done.peak_mb:.0f}", *theirs]


def main() -> None:
    header = ["model", "sites", "ns", "CPU s", "MB", "alkaid: LUTs", "delay", "CPU s"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, designs(Path(scratch)))


if __name__ == "__main__":
    main()
