"""GPU metrics from a Prometheus server, kept as a coarse time series."""
