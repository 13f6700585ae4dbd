"""Predicts a metric at the next timestep, on jobs that the model has never seen.

    jobledger export roofline --output roofline-export      # or: jobledger export gpu --target power_watts
    python predict_next_timestep.py roofline-export

It takes the export's first target that is a number. It needs scikit-learn, which comes with jobledger's extra [ml].
"""

import re
import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score

MAX_TRAINING_ROWS = 500_000
MIN_TRAINING_JOBS = 3
EARLIER = re.compile(r"(.+)_(?:lag|mean)_\d+")


def read_split(folder: Path, name: str) -> pd.DataFrame:
    if (path := folder / f"{name}.parquet").exists():
        return pd.read_parquet(path)
    if (path := folder / f"{name}.csv").exists():
        return pd.read_csv(path)
    sys.exit(f"{folder} has no {name} set. `jobledger export roofline` or `jobledger export gpu` writes one.")


def main(folder: Path) -> None:
    train, test = read_split(folder, "train"), read_split(folder, "test")
    numbers = list(train.dropna(axis="columns", how="all").select_dtypes("number"))
    target = next((name for name in numbers if name.startswith("next_")), None)
    if target is None and job_count(train) >= MIN_TRAINING_JOBS:
        sys.exit(
            "No target of this export has numbers. Choose one with `jobledger export ... --target NAME`."
        )
    if target:
        metric = target.removeprefix("next_")
        train, test = train.dropna(subset=[metric, target]), test.dropna(subset=[metric, target])
    if job_count(train) < MIN_TRAINING_JOBS or len(test) < 2:
        print(
            f"There are too few jobs to train on: {job_count(train)} for training and {job_count(test)} for the test. "
            f"It takes at least {MIN_TRAINING_JOBS} and 1, and hundreds to learn much. Load more jobs, and export again."
        )
        return

    train = train.sample(min(len(train), MAX_TRAINING_ROWS), random_state=0)
    lagged = {found[1] for name in numbers if (found := EARLIER.fullmatch(name))}
    features = [name for name in numbers if name in lagged or EARLIER.fullmatch(name)]
    known = changes(train, features, metric).dropna(axis="columns", how="all")

    # Jobs differ a thousandfold in their rates, so the model learns the change and not the level.
    model = HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
    model.fit(known, train[target] - train[metric])
    predictions = {
        "gradient boosting": test[metric] + model.predict(changes(test, features, metric)[known.columns]),
        "same as the last step": test[metric],
    }

    print(f"Next-step {metric} on {len(test):,} rows of {job_count(test):,} held-out jobs")
    for name, predicted in predictions.items():
        error, r2 = mean_absolute_error(test[target], predicted), r2_score(test[target], predicted)
        print(f"{name:22}  mean absolute error {error:9.3f}   R2 {r2:.4f}")


def job_count(rows: pd.DataFrame) -> int:
    return len(rows[["cluster", "job_id", "started_at"]].drop_duplicates())


def changes(rows: pd.DataFrame, features: list[str], metric: str) -> pd.DataFrame:
    """The features, and how far each earlier value of the metric is from the present one."""
    earlier = [name for name in features if (found := EARLIER.fullmatch(name)) and found[1] == metric]
    return rows[features].join(rows[earlier].sub(rows[metric], axis="index").add_suffix("_change"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "roofline-export"))
