"""The places where ClusterCockpit keeps an archive. Each hands out the same files under the same kind of path."""
