"""Seeded Keras graphs give what Keras gives: nested and shared, with lists and dictionaries."""

import keras
import numpy as np
import pytest
from keras import layers, ops

import trigsmith

WIDTH = 4
KEYS = ["z_mean", "log_var", "pt", "Eta", "b", "a10", "a9"]


class Maker:
    """Every tensor between two steps has WIDTH values, so any step may follow any."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.shared = layers.Dense(WIDTH, "tanh")

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def keys(self, count):
        return [str(key) for key in self.rng.choice(KEYS, count, replace=False)]

    def pack(self, tensors):
        if len(tensors) == 1 and self.rng.random() < 0.5:
            return tensors[0]
        named = dict(zip(self.keys(len(tensors)), tensors, strict=True))
        return self.pick([tensors, named, named])

    def nested(self, pool, depth):
        inputs = [keras.Input((WIDTH,)) for _ in range(self.rng.integers(1, 4))]
        model = keras.Model(self.pack(inputs), self.body(inputs, depth + 1))
        results = []
        for _ in range(self.rng.integers(1, 3)):
            arguments = keras.tree.map_structure(lambda _: self.pick(pool), model.input)
            if isinstance(arguments, dict):
                arguments = dict(reversed(arguments.items()))
            results += keras.tree.flatten(model(arguments))
        return self.pick(results) - 0.5 * self.pick(results)

    def step(self, pool, depth):
        a, b = pool[-1], self.pick(pool)

        def grid():
            return layers.Reshape((2, 2))(a)

        steps = [
            lambda: layers.Dense(WIDTH, self.pick(["relu", "softsign", None]))(a),
            lambda: self.shared(a),
            lambda: self.pick([layers.Add, layers.Subtract, layers.Maximum])()([a, b]),
            lambda: layers.Concatenate()([a[:, 1:3], b[:, ::-2]]),
            lambda: a / 3.0 + ops.sum(b, axis=1, keepdims=True),
            lambda: 2.0 - a * ops.tanh(b),
            lambda: a * ops.cast(b > 0.1, "float32"),
            lambda: layers.Flatten()(layers.TimeDistributed(layers.Dense(2))(grid())),
            lambda: layers.EinsumDense("abc,cbd->ad", (WIDTH,), bias_axes="d")(grid()),
            lambda: ops.mean(ops.stack([a, b], axis=1), axis=1),
            lambda: layers.Softmax()(a) + b,
        ]
        return (
            self.nested(pool, depth)
            if depth < 2 and self.rng.random() < 0.2
            else self.pick(steps)()
        )

    def body(self, inputs, depth):
        pool = [sum((k + 1.0) * x for k, x in enumerate(inputs)), *inputs]
        pool.reverse()
        for _ in range(self.rng.integers(2, 5)):
            pool.append(self.step(pool, depth))
        heads = [None, "sigmoid", "softmax"] if depth == 0 else [None]
        count = self.rng.integers(1, 4)
        return self.pack([layers.Dense(WIDTH, self.pick(heads))(x) for x in pool[-count:]])


@pytest.mark.parametrize("seed", range(24))
def test_a_random_graph_gives_what_keras_gives(seed):
    keras.utils.set_random_seed(seed)
    maker = Maker(seed)
    names = maker.keys(maker.rng.integers(1, 4))
    inputs = [keras.Input((WIDTH,), name=name) for name in names]
    structure = maker.pick([inputs, dict(zip(names, inputs, strict=True))])
    model = keras.Model(structure, maker.body(inputs, 0))
    model.set_weights([maker.rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

    events = {name: maker.rng.normal(size=(8, WIDTH)).astype("f4") for name in names}
    given = keras.tree.map_structure(lambda x: events[x.name], structure)
    expected = np.hstack(keras.tree.flatten(model(given)))
    ours = trigsmith.load(model)
    in_order = np.hstack(keras.tree.flatten(given))
    np.testing.assert_allclose(ours.predict(in_order), expected, rtol=1e-3, atol=1e-4)
    named = {f"{name}[{i}]": events[name][:, i] for i in range(WIDTH) for name in sorted(names)}
    np.testing.assert_array_equal(ours.predict(named), ours.predict(in_order))


def test_integer_inputs_are_truncated():
    count = keras.Input((1,), dtype="int32")
    model = keras.Model(count, layers.Dense(1, kernel_initializer="ones")(count))
    found = trigsmith.load(model).predict(np.array([[2.9], [-2.9], [3.0]]))
    assert found.tolist() == [2, -2, 3]


def test_the_users_own_code_is_not_taken_for_a_built_in_of_its_name():
    def relu(x):
        return ops.minimum(x, 0)

    class Dense(layers.Dense):
        def call(self, x):
            return -super().call(x)

    for layer in layers.Dense(2, relu), layers.Activation(relu), Dense(2):
        with pytest.raises(trigsmith.Error, match="own code"):
            trigsmith.load(keras.Sequential([keras.Input((2,)), layer]))
