"""Prometheus's own linter reads the metrics."""

import subprocess
from datetime import UTC, datetime

import pytest
from prometheus_client import generate_latest

from jobledger.reports.metrics import MEANINGS, Metrics, gauges
from test_metrics import fill

pytestmark = pytest.mark.system


def complaints(text):
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    return checked.returncode, checked.stdout + checked.stderr


def test_promtool_accepts_a_warehouse_s_metrics(centre):
    text = fill(centre).do("status", "--format", "prometheus").out
    assert "jobledger_budget_remaining{" in text
    assert complaints(text) == (0, "")


def test_promtool_accepts_every_name_and_a_label_of_several_lines():
    row = dict.fromkeys(MEANINGS, datetime.now(UTC)) | {"group": 'a\n"b"\\'}
    assert complaints(generate_latest(Metrics(list(gauges([row])))).decode()) == (0, "")
