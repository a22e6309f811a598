import re
import typing

import numpy as np
import pytest
from conftest import command

import trigsmith
from trigsmith import _options


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("train", _options.TrainOptions),
        ("compile", _options.CompileOptions),
        ("verify", _options.VerifyOptions),
        ("report", _options.ReportOptions),
    ],
)
def test_the_typed_keywords_are_the_command_lines_options(call, options):
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", command(call, "-h"), re.MULTILINE)
    names = {flag.replace("-", "_") for flag in flags} - {"data", "help", "json", "output"}
    assert {name.removesuffix("_") for name in typing.get_type_hints(options)} == names


def test_the_typed_kinds_are_the_command_lines():
    listed = re.search(r"possible values: ([^]]*)]", command("train", "-h"))[1]
    assert set(typing.get_args(_options.Kind)) == set(re.findall(r"\w+", listed))


def test_errors_have_a_kind_and_name_keywords(events, tmp_path):
    with pytest.raises(trigsmith.Error, match="give `hold_out` or `folds`") as caught:
        trigsmith.train("bdt", events, label="label", hold_out=0.2, folds=3)
    assert caught.value.kind == "bad_input"
    with pytest.raises(trigsmith.Error, match="'many' for 'trees'"):
        trigsmith.train("bdt", events, label="label", trees="many")
    with pytest.raises(trigsmith.Error) as caught:
        trigsmith.load(tmp_path / "absent.json")
    assert caught.value.kind == "io"


def test_ports_may_be_a_mapping(events):
    model = trigsmith.train("bdt", events, label="label", trees=3)
    port = {"bits": np.int64(16), "signed": True, "step": 2**-8}
    fixed = trigsmith.compile(model, ports={"inputs": {model.features[0]: port}})
    assert fixed.manifest["inputs"][0]["bits"] == 16
    with pytest.raises(trigsmith.Error, match=r"`ports`: .*inptus"):
        trigsmith.compile(model, ports={"inptus": {}})
