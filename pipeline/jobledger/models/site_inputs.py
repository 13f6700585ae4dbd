"""The settings and the GPU catalog, as the tables `site_*`; and what Python defines for SQL."""

from jobledger.config import GENERAL_PHASES, Settings
from jobledger.formats.hostlist import expand_hosts
from jobledger.gpus.site import SiteGpus
from jobledger.models.charging import charging_inputs
from jobledger.models.organisation import organisation_inputs
from jobledger.models.site_sql import load_site_queries
from jobledger.models.tables import Inputs
from jobledger.states import JOB_STATES, UNFINISHED_STATES
from jobledger.store.database import Connection
from jobledger.store.schema import columns

_TEXTS = ["varchar"]
_CATALOG = (
    columns(varchar="gpu_model device", double="h200_factor")
    | columns(varchar="factor_doubt", double="weight", integer="mig_slice_count")
    | {"stated_rgu": "double", "memory_sizes_gb": ["double"], "bandwidths_gb_per_s": ["double"]}
    | columns(double="bf16_tflops fp32_tflops fp64_tflops memory_gb bandwidth_gb_per_s power_watts")
)


def site_inputs(settings: Settings, gpus: SiteGpus) -> Inputs:
    phases = [{"keyword": keyword.lower(), "phase": phase} for keyword, phase in settings.phases.items()]
    # Phases in the settings replace the general ones too.
    general = {} if "phases" in settings.model_fields_set else GENERAL_PHASES
    words = [{"word": f" {word}", "phase": phase} for phase, own in general.items() for word in own]
    limits = settings.waste.model_dump()
    queries = [
        {"name": query.name, "kind": "check" if query.is_check else "model", "path": path, "problem": problem}
        for query, path, problem in load_site_queries(settings)
    ]
    return {
        "site_gpu_catalog": (_CATALOG, gpus.catalog.values()),
        "site_gpu_nodes": (columns(varchar="cluster host gpu_type gpu_model mig_profile"), gpus.nodes),
        "site_gpu_partitions": (
            columns(varchar="cluster partition_name gpu_model mig_profile"),
            gpus.partitions,
        ),
        "site_phases": (columns(varchar="keyword phase"), phases),
        "site_general_phases": (columns(varchar="word phase"), words),
        "site_thresholds": (dict.fromkeys(limits, "double"), [limits]),
        "site_sql_files": (columns(varchar="name kind path problem"), queries),
        "site_defaults": (columns(varchar="cluster"), [{"cluster": settings.cluster}]),
        **_corrections(settings),
        **organisation_inputs(settings.groups),
        **_owners(settings),
        **_energy_and_capacity(settings),
        **charging_inputs(settings),
    }


def define_functions(connection: Connection, gpus: SiteGpus) -> None:
    def identify_gpu(name: str) -> dict[str, str | None]:
        return gpus.names.identify(name)._asdict()

    text, gpu = connection.type("varchar"), connection.type("struct(gpu_model varchar, mig_profile varchar)")
    connection.create_function("identify_gpu", identify_gpu, [text], gpu)
    connection.create_function("expand_hosts", _hosts_or_none, [text], connection.type("varchar[]"))
    connection.execute(f"create macro job_states() as {JOB_STATES}")
    connection.execute(f"create macro is_unfinished(state) as state in {UNFINISHED_STATES}")


def _corrections(settings: Settings) -> Inputs:
    rows = [
        fix.model_dump()
        | {"is_excluded": fix.exclude, "user_name": fix.user, "partition_name": fix.partition}
        | {"start_epoch": fix.started_at and int(fix.started_at.timestamp())}
        for fix in settings.corrections
    ]
    schema = columns(
        varchar="run_id reason user_name account partition_name gpu_model",
        boolean="is_excluded",
        bigint="start_epoch elapsed_seconds gpu_count",
        integer="cpu_count",
    )
    return {"site_corrections": (schema, rows)}


def _owners(settings: Settings) -> Inputs:
    owners = [
        {"owner": name, "hosts": _hosts_or_none(owner.nodes or ""), **owner.model_dump()}
        for name, owner in settings.owners.items()
    ]
    return {
        "site_owners": (columns(varchar="owner cluster") | {"partitions": _TEXTS, "hosts": _TEXTS}, owners)
    }


def _energy_and_capacity(settings: Settings) -> Inputs:
    carbon = columns(double="pue grid_grams_per_kwh")
    site = {"currency": settings.cost.currency, **settings.energy.model_dump()}
    clusters = [
        {"cluster": name, **own.model_dump(include=set(carbon))} for name, own in settings.clusters.items()
    ]
    pools = [pool.model_dump() | {"partitions": sorted(set(pool.partitions))} for pool in settings.capacity]
    sizes = columns(varchar="cluster gpu_model", bigint="gpu_count", date="from_day to_day")
    return {
        "site_charging": (carbon | columns(varchar="currency"), [site]),
        "site_metering": (
            columns(boolean="use_sacct_energy"),
            [settings.energy.model_dump(include={"use_sacct_energy"})],
        ),
        "site_cluster_energy": (columns(varchar="cluster") | carbon, clusters),
        "site_capacity": (sizes | {"partitions": _TEXTS}, pools),
    }


def _hosts_or_none(host_list: str) -> list[str]:
    try:
        return expand_hosts(host_list)
    except ValueError:
        return []
