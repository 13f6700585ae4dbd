"""Damaged records may be rejected, but must not crash a reader or keep the warehouse from being published.

FUZZ_ROUNDS=100 goes on for some minutes.
"""

import random

import pytest

from test_fuzzing import ROUNDS, damaged
from test_schedulers import EVERYTHING, PUBLIC, SETTINGS

RECORDS_PER_ROUND = 2000


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_damaged_records(ledger, seed):
    dice = random.Random(seed)
    lines = EVERYTHING.encode().splitlines(keepends=True)
    for path in sorted(PUBLIC.glob("[glpt]*")) if seed else []:
        lines += path.read_bytes().splitlines(keepends=True)[:12]
    text = b"".join(damaged(dice, dice.choice(lines)) for _ in range(RECORDS_PER_ROUND))
    ledger.configure(schedulers=SETTINGS if seed % 2 else {})
    ledger.read("schedulers", ledger.write(lines[0] * 5 + text))
    assert min(ledger.tally["records"], ledger.tally["rejected_rows"]) > RECORDS_PER_ROUND / 10
    assert ledger.value("select count(*) from jobs where gpu_hours > 0") > 0
    assert (
        ledger.rows("select run_id from jobs where gpu_hours < 0 or cpu_hours < 0 or wait_seconds < 0") == []
    )
    # Only the readers' own reasons, and none of Python's.
    assert ledger.rows("select reason from rejects where not regexp_matches(reason, '^its? |lsb.acct')") == []
