"""Prediction from Python on one thread, beside XGBoost's `inplace_predict`."""

import os
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import xgboost

import trigsmith
from common import print_table, shared

MODELS = ["magic_xgb_100x4", "higgs_xgb_100x4", "digits_xgb_20x3"]


def best(call: Callable[[], object], calls: int) -> float:
    return min(timeit.repeat(call, number=calls, repeat=3)) / calls


def rows() -> Iterator[list[str]]:
    for name in MODELS:
        file, data = shared(f"models/{name}.json"), name.partition("_")[0]
        booster = xgboost.Booster({"nthread": 1}, model_file=file)
        fixed = trigsmith.compile(booster, shared(f"data/{data}_train.csv"))
        test = pd.read_csv(shared(f"data/{data}_test.csv"))[fixed.features].to_numpy(np.float32)
        for count, calls in ((1, 1000), (1_000_000, 1)):
            x = np.resize(test, (count, test.shape[1]))
            theirs = best(partial(booster.inplace_predict, x), calls) / count
            ours = best(partial(fixed.predict, x), calls) / count
            times = [f"{seconds * 1e9:,.0f}" for seconds in (theirs, ours)]
            yield [name, f"{count:,}", *times, f"{theirs / ours:.1f}x"]


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "1"
    print_table(["model", "rows", "XGBoost, ns a row", "trigsmith", "ratio"], rows())
