"""Slurm's node events, from `sacctmgr show event`: when nodes were down or drained."""
