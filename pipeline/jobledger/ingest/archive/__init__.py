"""Loads ClusterCockpit job archives."""
