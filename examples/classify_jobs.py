"""Tells a job's label, such as its application, from what it did, on jobs that the model has never seen.

    jobledger export job-features --target app
    python classify_jobs.py job-features-export

It takes the first label of an export in Parquet. It needs scikit-learn, which comes with jobledger's extra [ml].
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

MIN_TRAINING_JOBS = 10


def main(folder: Path) -> None:
    if not (folder / "train.parquet").exists():
        sys.exit(f"{folder} has no train.parquet. `jobledger export job-features` writes one.")
    train, test = (pd.read_parquet(folder / f"{name}.parquet") for name in ("train", "test"))
    label = next((name for name in train if name.startswith("label_")), None)
    if label is None:
        print(
            "No job has a tag, so there is nothing to learn. Export with `--target state` or `--target bound`."
        )
        return
    train, test = train.dropna(subset=label), test.dropna(subset=label)
    if len(train) < MIN_TRAINING_JOBS or test.empty:
        print(
            f"There are too few jobs to train on: {len(train)} with a label for training and {len(test)} for the test. "
            f"It takes at least {MIN_TRAINING_JOBS} and 1. Load more jobs, and export again."
        )
        return

    # No identifier or label is a number.
    features = list(train.select_dtypes("number").dropna(axis="columns", how="all"))
    model = RandomForestClassifier(random_state=0).fit(train[features], train[label])
    predictions = {"random forest": model.predict(test[features]), "the most common": train[label].mode()[0]}

    print(f"{label} of {len(test):,} held-out jobs")
    for name, predicted in predictions.items():
        print(f"{name:16}  accuracy {(test[label] == predicted).mean():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "job-features-export"))
