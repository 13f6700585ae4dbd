"""Pages that are one file and load nothing."""
