"""What Dagster loads, for the command line and for its UI alike."""

import dagster as dg

from jobledger.defs.models import models
from jobledger.defs.raw import SOURCES, raw_logs, raw_monitor, raw_roofline, raw_sacct
from jobledger.defs.site import Site

JOB_NAME = "nightly"

defs = dg.Definitions(
    assets=[*SOURCES, raw_sacct, raw_logs, raw_monitor, raw_roofline, models],
    jobs=[dg.define_asset_job(JOB_NAME, description="Read what is new, then publish the warehouse.")],
    resources={"site": Site()},
    executor=dg.in_process_executor,
)
