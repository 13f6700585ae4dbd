"""Pieces of job logs, in the styles that sites use."""

FILLER = "step 100 loss 0.25 and some more words to fill the line\n"


def prolog(job_id=7, at="Jun-02-2025 10:00:00"):
    return f"-----\nBegin Slurm Prolog: {at}\nJob ID:    {job_id}\nUser ID:   ann\nJob name:  train\n-----\n"


def epilog(job_id=7, at="Jun-02-2025 11:00:00", walltime="01:00:00", tres="cpu=4,gres/gpu:a100=2,node=1"):
    return (
        f"-----\nBegin Slurm Epilog: {at}\nJob ID:        {job_id}\nArray Job ID:  _4294967294\nUser ID:       ann\n"
        f"Account:       lab\nResources:     {tres}\nRsrc Used:     cput=09:00:00,vmem=0,walltime={walltime},mem=0\n"
        "Partition:     main\nNodes:         g01\n-----\n"
    )


def seff(job_id=7, wall_clock="01:00:00", state="RUNNING", nodes=1, cluster="c1", more=""):
    return (
        f"Job ID: {job_id}\n{more}Cluster: {cluster}\nUser/Group: ann/ann\nState: {state}\nNodes: {nodes}\n"
        f"Cores per node: 4\nCPU Efficiency: 50.00% of 1-04:00:00 core-walltime\nJob Wall-clock time: {wall_clock}\n"
    )


def smi(*names, mig_mib=()):
    rule = "+" + "-" * 70 + "+\n"
    rows = "".join(
        f"|   {index}  {name:28}   On  |   00000000:6{index}:00.0 Off |   0 |\n"
        f"| N/A   38C    P8   22W /  300W |  0MiB /  81920MiB |  0%  Default |\n{rule}"
        for index, name in enumerate(names)
    )
    slices = "".join(
        f"|  0    {index + 1}   0   {index}  |     13MiB / {size}MiB | 42      0 |\n"
        for index, size in enumerate(mig_mib)
    )
    return f"{rule}| NVIDIA-SMI 550.54   Driver Version: 550.54 |\n{rows}" + (
        slices and f"\n{rule}| MIG devices:  |\n{slices}{rule}"
    )


def killed(job_id=7, at="2025-06-02T11:00:00", cause=""):
    return f"slurmstepd: error: *** JOB {job_id} ON g01 CANCELLED AT {at}{cause and f' DUE TO {cause}'} ***\n"


def plain(elapsed="01:00:00", gres="gpu:a100:2", state="COMPLETED"):
    """As aggregate_attribution_compute.py wants it."""
    return f"#SBATCH --partition=main\n#SBATCH --gres={gres}\nwork\nElapsed: {elapsed}\nState: {state}\n"


JOBSTATS = """
================================================================================
                              Slurm Job Statistics
================================================================================
         Job ID: 4100200
  NetID/Account: ann/physics
       Job Name: lattice
          State: COMPLETED
          Nodes: 2
      CPU Cores: 48
     CPU Memory: 256GB (5.3GB per CPU-core)
           GPUs: 4
  QOS/Partition: long/gpu
        Cluster: c1
     Start Time: Tue Jun 3, 2025 at 1:56 PM
       Run Time: 1-02:00:00
     Time Limit: 4-00:00:00
"""
