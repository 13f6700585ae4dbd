# Dagster's instance settings. jobledger copies this file into a Dagster home that has none.
telemetry:
  enabled: false
nux:
  enabled: false
