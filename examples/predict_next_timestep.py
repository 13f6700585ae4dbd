"""Predicts a node's GFLOP/s at the next timestep, on jobs that the model has never seen.

    jobledger export roofline --output roofline-export
    python predict_next_timestep.py roofline-export

It needs scikit-learn, which comes with jobledger's extra [ml].
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score

MAX_TRAINING_ROWS = 500_000


def read_split(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.parquet"
    rows = pd.read_parquet(path) if path.exists() else pd.read_csv(path.with_suffix(".csv"))
    rows = rows.dropna(subset="next_gflops")
    if rows.empty:
        sys.exit(f"The {name} set has no row with a next timestep; load more jobs.")
    return rows


def main(folder: Path) -> None:
    train, test = read_split(folder, "train"), read_split(folder, "test")
    train = train.sample(min(len(train), MAX_TRAINING_ROWS), random_state=0)
    features = [
        name for name in train if name.startswith(("gflops", "gbytes_per_s")) and train[name].notna().any()
    ]

    # Jobs differ a thousandfold in their rates, so the model learns the change and not the level.
    model = HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
    model.fit(changes(train, features), train["next_gflops"] - train["gflops"])
    predictions = {
        "gradient boosting": test["gflops"] + model.predict(changes(test, features)),
        "same as the last step": test["gflops"],
    }

    job_count = len(test[["cluster", "job_id", "started_at"]].drop_duplicates())
    print(f"Next-step GFLOP/s on {len(test):,} rows of {job_count:,} held-out jobs")
    for name, predicted in predictions.items():
        error, r2 = (
            mean_absolute_error(test["next_gflops"], predicted),
            r2_score(test["next_gflops"], predicted),
        )
        print(f"{name:22}  mean absolute error {error:9.3f}   R2 {r2:.4f}")


def changes(rows: pd.DataFrame, features: list[str]) -> pd.DataFrame:
    """The features, and how far each earlier rate is from the present one."""
    earlier = [name for name in features if name.startswith("gflops_")]
    return rows[features].join(rows[earlier].sub(rows["gflops"], axis="index").add_suffix("_change"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "roofline-export"))
