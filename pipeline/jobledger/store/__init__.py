"""What lies on disk: Parquet parts, the manifest, the lock and the published database."""
