"""Every command, under those who use it most. The summaries are here so that the help imports no command."""

_OWN = {
    "For anyone with a job": {
        "job": "Tell a job's wait, use and charge, and what to request next",
        "monitor": "Run a command, and sample its CPUs and GPUs",
        "completion": "Print the script that lets a shell complete these commands",
    },
    "For group leaders": {
        "usage": "Print hours and charges by user, group, GPU model or period",
        "budget": "Show what each budget has left, and when it runs out",
        "invoice": "Show a month's invoices",
        "report": "Write one HTML page on usage, waits, waste and cost",
    },
    "For ML researchers": {
        "statement": "Write a paper's compute section, by phase and GPU model",
    },
    "For performance researchers": {
        "export": "Write a table, or train, validation and test sets",
        "sql": "Query the warehouse, or list its tables",
    },
    "For cluster administrators": {
        "demo": "Load sample data to try every command on",
        "init": "Write a settings file with every setting explained",
        "run": "Read what is new, and publish the warehouse",
        "status": "Show what the warehouse holds, and what to look at",
        "reconcile": "Compare the warehouse with sreport",
        "waste": "Rank what was held and not used",
        "notify": "Write to users about waste, and to leaders about budgets",
        "close": "Freeze a month's invoices",
        "credit": "Take an amount off a group's next invoice",
        "ui": "Start Dagster's UI and the nightly schedule",
        "forget": "Take files back out of the warehouse",
        "restore": "Go back to the previous manifest, after damage",
    },
}
_REPLACED_SCRIPTS = {
    "day-usage": "day_gpu_usage.py: GPU use in one sacct export",
    "audit": "aggregate_attribution_compute.py: GPU-hours from logs",
    "job-report": "resource_monitor_report.py: a job's monitor file, summed up",
    "seff-array": "seff-array.py: the efficiency of a job or an array",
    "roofline": "roofline_dataframes.py: a file for each archived job",
}

GROUPS = _OWN | {"In place of the scripts": _REPLACED_SCRIPTS}
SUMMARIES = {name: summary for group in GROUPS.values() for name, summary in group.items()}
# The module whose `command` each is.
COMMANDS = {name: f"jobledger.cli.{name}" for group in _OWN.values() for name in group} | {
    name: f"jobledger.compat.{name.replace('-', '_')}.command" for name in _REPLACED_SCRIPTS
}
