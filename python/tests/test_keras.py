import keras
import numpy as np
import pytest
from conftest import FEATURES, command, contents, score_error

import trigsmith


def test_keras(events, csv, tmp_path):
    keras.utils.set_random_seed(0)
    x = events[FEATURES].to_numpy()
    scaler = keras.layers.Normalization()
    scaler.adapt(x)
    layers = [scaler, keras.layers.Dense(8, "relu"), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile("adam", "binary_crossentropy")
    model.fit(x, events.label.to_numpy(), epochs=2, verbose=0)

    exact, fixed = trigsmith.load(model), trigsmith.compile(model, x, emit="rust")
    np.testing.assert_allclose(exact.predict(x), model.predict(x, verbose=0)[:, 0], atol=1e-5)
    assert score_error(fixed.predict(x, raw=True), exact.predict(x, raw=True)) <= 0.01

    model.save(tmp_path / "model.keras")
    fixed.write(tmp_path / "ours")
    options = ["--data", csv, "--exclude", "label,w", "--emit", "rust", "-o", tmp_path / "theirs"]
    command("compile", tmp_path / "model.keras", *options)
    assert contents(tmp_path / "ours") == contents(tmp_path / "theirs")


def test_two_attentions_on_one_masked_tensor_are_refused():
    particles = keras.Input((3, 2))
    masked = keras.layers.Masking()(particles)
    heads = [keras.layers.MultiHeadAttention(1, 2)(masked, masked) for _ in range(2)]
    pooled = [keras.layers.GlobalAveragePooling1D()(head) for head in heads]
    with pytest.raises(trigsmith.Error, match="same masked tensor"):
        trigsmith.load(keras.Model(particles, pooled))
