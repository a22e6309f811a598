"""Fits and runs one peer for `training.py`: fit.py CASE TRAIN.npz TEST.npz THREADS."""

import json
import sys
import time
from typing import Any

import numpy as np


def estimator(case: str, threads: int) -> Any:
    """The peer with the settings that `training.py` gives to trigsmith. Each imports its own."""
    if case == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(max_depth=4, num_leaves=16, reg_lambda=1, n_jobs=threads, verbose=-1)
    if case == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=100, max_depth=4, learning_rate=0.1, n_jobs=threads)
    return scikit_learn(case)


def scikit_learn(case: str) -> Any:
    from sklearn import discriminant_analysis as analysis
    from sklearn import ensemble
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier as Tree

    return {
        "tree": Tree(max_depth=6, random_state=0),
        "deep tree": Tree(random_state=0),
        "bagging": ensemble.BaggingClassifier(Tree(max_depth=6), random_state=0),
        "forest": ensemble.RandomForestClassifier(max_depth=6, random_state=0),
        "deep forest": ensemble.RandomForestClassifier(random_state=0),
        "adaboost": ensemble.AdaBoostClassifier(random_state=0),
        "adaboost 800x3": ensemble.AdaBoostClassifier(Tree(max_depth=3), n_estimators=800),
        "qda": analysis.QuadraticDiscriminantAnalysis(),
        "fisher": analysis.LinearDiscriminantAnalysis(),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    }[case]


def main() -> None:
    from sklearn.metrics import roc_auc_score

    case, train, test, threads = sys.argv[1:]
    model = estimator(case, int(threads))
    (x, y), (x_test, y_test) = [(f["x"], f["y"]) for f in (np.load(train), np.load(test))]
    # On one thread, processor time is what an idle machine's clock would show.
    clock = time.process_time if threads == "1" else time.perf_counter
    start = clock()
    model.fit(x, y)
    fitted = clock()
    predictions = model.predict_proba(x_test)[:, 1]
    seconds = {"fit": fitted - start, "predict": clock() - fitted}
    print(json.dumps(seconds | {"auc": roc_auc_score(y_test, predictions)}))


if __name__ == "__main__":
    main()
