"""Time series and summaries of jobs as training, validation and test sets."""
