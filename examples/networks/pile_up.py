"""Pile-up removal after PUMML (Komiske, Metodiev, Nachman and Schwartz, arXiv:1707.08600).

A tracker tells which collision a charged particle came from, but nothing tells that of a neutral
one. So a CNN is given three images of a jet: charged pT from the leading vertex, charged pT from
pile-up, and all neutral pT. It gives the image of neutral pT from the leading vertex.
"""

import math
import random
from dataclasses import dataclass
from statistics import fmean

from toy import Image, Workshop, spray

SIDE = 9
CELLS = SIDE * SIDE
CHARGED_SHARE = 0.6
TEST_EVENTS = 500


@dataclass
class Event:
    charged_leading: list[float]
    charged_pile_up: list[float]
    neutral: list[float]
    neutral_leading: list[float]

    def row(self) -> list[float]:
        """The three channels of each cell in turn, and then the target image."""
        cells = zip(self.charged_leading, self.charged_pile_up, self.neutral, strict=True)
        return [value for cell in cells for value in cell] + self.neutral_leading


def event(rng: random.Random) -> Event:
    def place(reach: float) -> tuple[float, float]:
        return rng.uniform(-reach, reach), rng.uniform(-reach, reach)

    leading = [p for _ in range(2) for p in spray(rng, place(2), 0.7, rng.uniform(30, 90), 18)]
    # The number of other collisions varies, and each leaves a small soft jet.
    collisions = range(rng.randint(10, 50))
    pile_up = [p for _ in collisions for p in spray(rng, place(5), 0.6, rng.expovariate(0.1), 8)]

    charged_leading, charged_pile_up, neutral, neutral_leading = (Image(SIDE) for _ in range(4))
    for particles, charged in (leading, charged_leading), (pile_up, charged_pile_up):
        for particle in particles:
            image = charged if rng.random() < CHARGED_SHARE else neutral
            image.deposit(*particle)
            if image is neutral and particles is leading:
                neutral_leading.deposit(*particle)
    return Event(charged_leading.cells, charged_pile_up.cells, neutral.cells, neutral_leading.cells)


def subtract(event: Event, pile_up: float) -> list[float]:
    return [max(pt - pile_up, 0) for pt in event.neutral]


def main() -> None:
    workshop, rng = Workshop(__doc__, "pile-up", 3000), random.Random(1)
    train = [event(rng) for _ in range(workshop.events)]
    test = [event(rng) for _ in range(TEST_EVENTS)]
    channels = "charged_leading", "charged_pile_up", "neutral"
    header = [f"{channel}_{cell}" for cell in range(CELLS) for channel in channels]
    header += [f"target_{cell}" for cell in range(CELLS)]
    workshop.write("train.csv", header, map(Event.row, train))
    workshop.write("test.csv", header, map(Event.row, test))

    workshop.run(
        f"train cnn --data @/train.csv --targets target_* --image {SIDE}x{SIDE}x3 --filters 8,8"
        " --epochs 40 --hold-out 0 -o @/cnn.json"
    )
    workshop.run("compile @/cnn.json --data @/train.csv --emit rust -o @/firmware")
    workshop.run("verify @/firmware --data @/test.csv --on rust")

    mean = fmean(fmean(e.neutral) - fmean(e.neutral_leading) for e in train)
    ratio = (1 - CHARGED_SHARE) / CHARGED_SHARE
    methods = {
        "no correction": [e.neutral for e in test],
        "less the mean pile-up": [subtract(e, mean) for e in test],
        "less the event's mean": [subtract(e, ratio * fmean(e.charged_pile_up)) for e in test],
        "CNN": workshop.predict("cnn.json"),
        "CNN, fixed point": workshop.predict("firmware"),
    }
    print("\nRMS error of a cell's neutral pT from the leading vertex on new events, in GeV")
    for name, images in methods.items():
        squares = (math.dist(i, e.neutral_leading) ** 2 for i, e in zip(images, test, strict=True))
        print(f"{name:24}{math.sqrt(fmean(squares) / CELLS):8.3f}")


if __name__ == "__main__":
    main()
