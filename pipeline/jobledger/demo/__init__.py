"""Sample data: a real capture of a small Slurm cluster, and a generated cluster."""
