"""Trees that were trained on seeded data frames give what their framework gives."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import trigsmith

ROWS = 600


def column(rng):
    kind = rng.choice(
        ["float", "holes", "count", "flag", "constant", "numbers", "numbers", "words"]
    )
    if kind in ("float", "holes"):
        return np.where(rng.random(ROWS) < 0.1 * (kind == "holes"), np.nan, rng.normal(size=ROWS))
    if kind in ("count", "flag", "constant"):
        return rng.integers({"count": 9, "flag": 2, "constant": 1}[kind], size=ROWS)
    count = rng.integers(2, 7)
    kinds = {"u1": (130, 250), "i2": (-300, 300), "i8": (10, 99)}
    dtype = rng.choice(list(kinds))
    values = rng.choice(np.arange(*kinds[dtype]), count, replace=False).astype(dtype)
    values = np.array([f"w{value}" for value in values]) if kind == "words" else values
    return pd.Categorical.from_codes(rng.integers(-rng.integers(2), count, size=ROWS), values)


def frame_and_target(rng):
    frame = pd.DataFrame({f"c{i}": column(rng) for i in range(rng.integers(2, 7))})
    frame["pt"] = rng.normal(size=ROWS)
    codes = [c.cat.codes if c.dtype == "category" else c.fillna(3) for _, c in frame.items()]
    return frame, sum(np.sin(rng.uniform(1, 3) * c.to_numpy(float)) for c in codes)


def as_numbers(frame):
    """Whole-number categories as they are, and words as their codes."""

    def numbers(c):
        is_text = c.dtype == "category" and isinstance(c.cat.categories[0], str)
        return c.cat.codes.where(c.notna()) if is_text else c.astype(object).astype(float)

    return frame.apply(numbers)


@pytest.mark.parametrize("seed", range(40))
def test_xgboost(seed):
    frame, target = frame_and_target(np.random.default_rng(seed))
    model = xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1)
    expected = model.fit(frame, target).predict(frame)
    np.testing.assert_allclose(
        trigsmith.load(model).predict(as_numbers(frame)), expected, atol=1e-5
    )


def test_lightgbm():
    refusals = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        frame, target = frame_and_target(rng)
        whole = [name for name, c in frame.items() if c.dtype != "float64"]
        declared = [name for name in whole if rng.random() < 0.6] if seed % 2 else "auto"
        model = lightgbm.LGBMRegressor(n_estimators=8, min_data_per_group=5, n_jobs=1, verbose=-1)
        expected = model.fit(frame, target, categorical_feature=declared).predict(frame)
        try:
            found = trigsmith.load(model).predict(as_numbers(frame))
        except trigsmith.Error as error:
            refusals.append((declared, str(error)))
            model.booster_.pandas_categorical = None
            codes = frame.apply(
                lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c
            )
            found = trigsmith.load(model).predict(codes)
        np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=f"seed {seed}")
    # The file does not say which columns had categories, nor whether they were declared by hand.
    assert all("may have been one or not" in cause for _, cause in refusals)
    assert (len(refusals), sum(declared == "auto" for declared, _ in refusals)) == (12, 4)
