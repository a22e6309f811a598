"""Reports, on one machine and over a cluster."""

import json
import os
import pickle
import signal

import pytest
from conftest import FEATURES, command, make_events
from distributed import Client, LocalCluster, WorkerPlugin

import trigsmith

OPTIONS = {"label": "label", "weight": "w", "rate": "4MHz", "versus": "pt"}


def test_a_report_has_the_command_lines_figures_and_shows_in_a_notebook(
    fixed, events, csv, tmp_path
):
    fixed.write(tmp_path / "out")
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    expected = json.loads(command("report", tmp_path / "out", "--data", csv, *flags, "--json"))
    report = fixed.report(events, **OPTIONS)
    assert report == expected and 0 < report["working_point"]["rate_hz"] <= 4e6
    arrays = {"label": events.label, "weight": events.w, "versus": events.pt.to_numpy()}
    from_arrays = fixed.report(events[FEATURES].to_numpy(), **OPTIONS | arrays)
    assert from_arrays["working_point"] == expected["working_point"]
    assert "&lt;svg" in report._repr_html_()
    assert pickle.loads(pickle.dumps(report)) == report


class Crash(WorkerPlugin):
    """Kills the first worker that finishes its statistics, before it can hand that over."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **more):
        if finish == "memory" and "accumulate" in str(key):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_cluster_gives_the_one_machine_answer_even_when_a_worker_is_lost(fixed, tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(6)]
    for number, file in enumerate(files):
        part = make_events(1000, seed=10 + number)
        (part[part.label == 0] if number == 0 else part).to_csv(file, index=False)
    expected = fixed.report(files, **OPTIONS)
    assert expected["working_point"]["signal_efficiency"] > 0.1
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(processes=True, **settings) as cluster, Client(cluster) as client:
        assert fixed.report(files, executor=client, **OPTIONS) == expected

        client.register_plugin(Crash(tmp_path / "crashed"))
        report = fixed.report(files[::-1], executor=client, **OPTIONS)
        assert (tmp_path / "crashed").exists()
        assert report == expected and report.html == expected.html

        with pytest.raises(trigsmith.Error, match="absent.csv"):
            fixed.report([*files, tmp_path / "absent.csv"], executor=client, **OPTIONS)
