"""An image classifier: does a jet have one, two or three prongs, as quarks, Ws and tops do?"""

import math
import random

from toy import Image, Workshop, spray

SIDE = 10
TEST_EVENTS = 1000


def event(rng: random.Random) -> list[float]:
    """The cells of a jet, and then its number of prongs."""
    prongs = rng.randint(1, 3)
    pt, turn = rng.uniform(200, 400), rng.uniform(0, math.tau)
    image = Image(SIDE)
    for prong in range(prongs):
        angle = turn + math.tau * prong / prongs + rng.gauss(0, 0.3)
        reach = rng.uniform(1.2, 3.2) if prongs > 1 else rng.uniform(0, 1.5)
        centre = (reach * math.sin(angle), reach * math.cos(angle))
        for particle in spray(rng, centre, rng.uniform(0.4, 1.3 / prongs + 0.3), pt / prongs, 12):
            image.deposit(*particle)
    for particle in spray(rng, (0, 0), SIDE / 2, 60, 30):
        image.deposit(*particle)
    return [*image.cells, prongs]


def main() -> None:
    workshop, rng = Workshop(__doc__, "prongs", 10000), random.Random(1)
    header = [f"cell_{cell}" for cell in range(SIDE * SIDE)] + ["prongs"]
    test = [event(rng) for _ in range(TEST_EVENTS)]
    workshop.write("train.csv", header, (event(rng) for _ in range(workshop.events)))
    workshop.write("test.csv", header, test)

    training = "--data @/train.csv --label prongs --hold-out 0"
    workshop.run(f"train logistic {training} -o @/logistic.json")
    workshop.run(f"train cnn {training} --filters 6,8 --hidden 16 -o @/cnn.json")
    workshop.run("compile @/cnn.json --data @/train.csv --emit rust -o @/firmware")
    workshop.run("verify @/firmware --data @/test.csv --on rust")

    models = {"logistic": "logistic.json", "CNN": "cnn.json", "CNN, fixed point": "firmware"}
    predictions = {name: workshop.predict(model) for name, model in models.items()}
    print("\nAccuracy on new events")
    for name, scores in predictions.items():
        right = sum(s.index(max(s)) + 1 == row[-1] for s, row in zip(scores, test, strict=True))
        print(f"{name:24}{right / len(test):8.3f}")


if __name__ == "__main__":
    main()
