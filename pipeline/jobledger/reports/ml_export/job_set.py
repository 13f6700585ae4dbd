"""`export job-features`: one row for each run, for classification."""

import hmac
from collections.abc import Iterator
from typing import Any

from jobledger.errors import WrongCallError
from jobledger.models.tables import create_table
from jobledger.reports.ml_export.gpu_set import MEASURES
from jobledger.reports.ml_export.plan import Column, Dataset, Role, free_names, stored
from jobledger.store.database import sql_text

MAX_STATISTICS = 200
RUNS_PER_CHUNK = 5000
# ClusterCockpit gives tags of this type by rules on a job's stored statistics.
RULE_TAG_TYPE = "jobClass"
# The types that ClusterCockpit gives by itself. Any other is free text.
_KNOWN_TAG_TYPES = ("app", RULE_TAG_TYPE)

_NODE_METRICS = {
    "gflops": "GFLOP/s",
    "gbytes_per_s": "GB/s",
    "arith_intensity": "flop/byte",
    "roof_fraction": "fraction",
}
_GPU_METRICS = MEASURES | {"gflops": "GFLOP/s", "gbytes_per_s": "GB/s", "roof_fraction": "fraction"}
_SUMMARIES = {
    "mean": ("avg", "plain mean"),
    "std": ("stddev_pop", "standard deviation"),
    "min": ("min", "least"),
    "max": ("max", "largest"),
}
_STORED = {"mean": "mean_value", "min": "min_value", "max": "max_value"}
# The beginnings of the names of the features that each label is worked out from.
_GIVEN_AWAY_BY = {
    "state": ("elapsed_seconds",),
    "bound": (
        "node_gflops",
        "node_gbytes_per_s",
        "node_arith_intensity",
        "node_roof_fraction",
        "stored_flops",
        "stored_mem_bw",
    ),
    RULE_TAG_TYPE: ("stored_", "node_gflops_mean", "node_gbytes_per_s_mean", "gpu_util_percent_mean"),
}

_ONE_JOB_PER_RUN = """
    delete from split_jobs
    where archive_key > (select min(archive_key) from split_jobs as same where same.run_id = split_jobs.run_id)
"""
_TAGS = """
    create temp table job_tags as
    select archive_key, if(contains(tag, ':'), split_part(tag, ':', 1), '') as type, tag[strpos(tag, ':') + 1:] as name
    from (select archive_key, unnest(tags) as tag from archive_jobs semi join split_jobs using (archive_key))
"""
_STATISTICS = """
    create temp table job_statistics as
    select archive_key, metric, coalesce(unit, '') as unit, mean_value, min_value, max_value
    from archive_statistics
    inner join (from archive_jobs semi join split_jobs using (archive_key)) using (cluster, job_id, started_at)
"""
_USUAL_UNITS = """
    select metric, first(unit order by job_count desc, unit), sum(job_count) - max(job_count)
    from (select metric, unit, count(*) as job_count from job_statistics group by all)
    group by metric order by sum(job_count) desc, metric
"""
_CHUNKS = """
    select min(run_id), max(run_id)
    from (select run_id, row_number() over (order by run_id) // ? as chunk from split_jobs)
    group by chunk order by chunk
"""
_ROWS = """
    with chosen as (from split_jobs where run_id between $first and $last),
    nodes as (
        select archive_key, {nodes} from roofline_samples semi join chosen using (archive_key) group by archive_key
    ),
    gpus as (
        select run_id, any_value(source) as source, {gpus}
        from gpu_samples semi join chosen using (run_id)
        where is_main_source and run_id between $first and $last
        group by run_id
    ),
    statistics as (
        select archive_key, {statistics} from job_statistics semi join chosen using (archive_key) group by archive_key
    ),
    tags as (select archive_key, {tags} from job_tags semi join chosen using (archive_key) group by archive_key),
    models as (
        select run_id, if(count(distinct gpu_model) > 1, 'mixed', min(gpu_model)) as gpu_model
        from job_gpus where gpu_count > 0 and run_id between $first and $last
        group by run_id
    )
    select chosen.split, coalesce(jobs.ended_at <= chosen.split_ends_at, true) as is_kept, {columns}
    from chosen
    inner join jobs on jobs.run_id = chosen.run_id
    left join roofline_jobs on roofline_jobs.archive_key = chosen.archive_key
    left join models on models.run_id = chosen.run_id
    left join gpus on gpus.run_id = chosen.run_id
    left join nodes on nodes.archive_key = chosen.archive_key
    left join statistics on statistics.archive_key = chosen.archive_key
    left join tags on tags.archive_key = chosen.archive_key
    order by chosen.run_id
"""


class JobSet(Dataset):
    title = "Job features"
    grain = "One row for each finished run that is archived or has GPU samples."
    absence = "No job fits. They come from `jobledger run --archive PATH`, or have samples from --monitor or --prometheus."
    cautions = """\
- Features sum up the whole run, so they classify jobs that have ended, and predict nothing of a running one.
- Identifiers are not features: `tags` holds the labels, and a user mostly runs one program. Names, scripts and accounts
  are left out. `--split user` shows how a model does on people that it has never seen.
- A label is NULL where a job has no tag of that type, which may only mean that nobody has looked. Several are joined by +.
- `node_` features are of the nodes' CPUs, and include the neighbours' bandwidth on a shared node. `gpu_` features come
  from one source for each run; `gpu_gflops` and `gpu_gbytes_per_s` are rough estimates from activity and datasheets.
- `stored_` features are the archive's own. Whether they are per node or per core depends on the program that wrote it.
- In a split by time, a run that lasts into the next split's time is left out.
"""

    def keep_own_jobs(self) -> None:
        ended = "exists (from jobs where jobs.run_id = split_jobs.run_id and is_finished)"
        self.count_problem(
            "it has not ended, or is not in the ledger", f"select count(*) from split_jobs where not {ended}"
        )
        self.connection.execute(f"delete from split_jobs where not {ended}")
        self.connection.execute(_ONE_JOB_PER_RUN)
        self.connection.execute(_TAGS)
        self.connection.execute(_STATISTICS)
        self._labels = self._choose_labels()
        self._statistic_units = self._choose_statistics()
        if self.plan.key:
            self._hide_tags(self.plan.key)

    def columns(self) -> list[Column]:
        giveaways = tuple(start for label in self._labels for start in _GIVEN_AWAY_BY.get(label, ()))
        features = [
            *(
                _of_run(name, "feature")
                for name in ("partition_name", "node_count", "cpu_count", "gpu_count")
            ),
            _of_run("elapsed_seconds", "feature")._replace(unit="s"),
            stored("roofline_jobs", "gpu_model", "feature")._replace(sql="models.gpu_model"),
            *(
                column._replace(sql=f"{part}.{column.name}")
                for part, own in self._summed().items()
                for column in own
                if column.role == "feature"
            ),
        ]
        return [
            _of_run("run_id", "identifier")._replace(sql="chosen.shown_run_id"),
            *(_of_run(name, "identifier") for name in ("cluster", "job_id", "started_at")),
            _of_run("user_name", "identifier")._replace(sql="chosen.user_name"),
            Column("gpu_source", "identifier", "", "Where its GPU samples come from.", "", "gpus.source"),
            _ALL_TAGS._replace(sql="tags.tags"),
            *(column for column in features if not column.name.startswith(giveaways)),
            *self._label_columns(),
        ]

    def queries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        parts = {
            part: ", ".join(f"{column.sql} as {column.name}" for column in own) or "count(*)"
            for part, own in self._summed().items()
        }
        query = _ROWS.format(columns=self.select_list(), **parts)
        for first, last in self.connection.execute(_CHUNKS, [RUNS_PER_CHUNK]).fetchall():
            yield query, {"first": first, "last": last}

    def _choose_labels(self) -> list[str]:
        types = [
            name
            for (name,) in self.connection.execute(
                "select distinct type from job_tags where type <> '' order by type"
            ).fetchall()
        ]
        known = [*types, "state", "bound"]
        if odd := [target for target in self.plan.targets if target not in known]:
            raise WrongCallError(
                f"No job has a tag of the type {odd[0]!r}. --target takes {', '.join(known)}."
            )
        usual = [
            name
            for name in types
            if name not in _GIVEN_AWAY_BY and (name in _KNOWN_TAG_TYPES or not self.plan.key)
        ]
        labels = list(dict.fromkeys(self.plan.targets)) or usual
        if not labels:
            self.warnings.append(
                f"There is no label: no job has a tag that serves as one. --target takes {', '.join(known)}."
            )
        for label in labels:
            if starts := _GIVEN_AWAY_BY.get(label):
                self.warnings.append(
                    f"These features would give {label} away, and are left out: {', '.join(f'{each}...' for each in starts)}"
                )
        return labels

    def _choose_statistics(self) -> dict[str, str]:
        """Each metric's usual unit."""
        rows = self.connection.execute(_USUAL_UNITS).fetchall()
        if len(rows) > MAX_STATISTICS:
            self.warnings.append(
                f"Of {len(rows):,} stored metrics, only the {MAX_STATISTICS} most common are features."
            )
        for metric, unit, other_count in rows[:MAX_STATISTICS]:
            if other_count:
                self.problems[f"the stored {metric} is not in {unit!r}"] = other_count
        return {metric: unit for metric, unit, _ in sorted(rows[:MAX_STATISTICS])}

    def _hide_tags(self, key: bytes) -> None:
        """Tags are free text. Equal ones stay equal."""
        texts = self.connection.execute(
            "select type from job_tags union select name from job_tags"
        ).fetchall()
        rows = [
            {
                "text": text,
                "pseudonym": f"tag-{hmac.digest(key, f'tag:{text}'.encode(), 'sha256').hex()[:16]}",
            }
            for (text,) in texts
        ]
        create_table(
            self.connection,
            "tag_pseudonyms",
            {"text": "varchar", "pseudonym": "varchar"},
            rows,
            kind="temp table",
        )
        self.connection.execute(
            "update job_tags set name = (select pseudonym from tag_pseudonyms where text = name), "
            "type = if(list_contains(?, type), type, (select pseudonym from tag_pseudonyms where text = type))",
            [["", *_KNOWN_TAG_TYPES, *self._labels]],
        )

    def _summed(self) -> dict[str, list[Column]]:
        """The aggregates of each part of the query."""
        names = free_names(self._statistic_units, ())
        return {
            "nodes": _summaries("node_", _NODE_METRICS, "roofline_samples"),
            "gpus": _summaries("gpu_", _GPU_METRICS, "gpu_samples"),
            "statistics": [
                Column(
                    f"stored_{names[metric]}_{kind}",
                    "feature",
                    unit,
                    f"The {kind} of {metric} that the archive stores.",
                    "",
                    f"any_value({value}) filter (metric = {sql_text(metric)} and unit = {sql_text(unit)})",
                )
                for metric, unit in self._statistic_units.items()
                for kind, value in _STORED.items()
            ],
            "tags": [_ALL_TAGS, *self._tag_columns()],
        }

    def _tag_columns(self) -> list[Column]:
        types = [label for label in self._labels if label not in ("state", "bound")]
        return [
            Column(
                f"label_{name}",
                "target",
                "",
                f"Its tags of the type {tag_type}.",
                "tags",
                f"string_agg(name, '+' order by name) filter (type = {sql_text(tag_type)})",
            )
            for tag_type, name in free_names(types, ("state", "bound")).items()
        ]

    def _label_columns(self) -> list[Column]:
        own = {
            "state": _of_run("state", "target"),
            "bound": stored("roofline_jobs", "bound", "target")._replace(sql="roofline_jobs.bound"),
        }
        return [
            *(column._replace(sql=f"tags.{column.name}") for column in self._tag_columns()),
            *(column._replace(name=f"label_{name}") for name, column in own.items() if name in self._labels),
        ]


_ALL_TAGS = Column(
    "tags",
    "identifier",
    "",
    "All of its tags in ClusterCockpit, as type:name, joined by commas.",
    "",
    "string_agg(concat_ws(':', nullif(type, ''), name), ',' order by type, name)",
)


def _of_run(name: str, role: Role) -> Column:
    return stored("jobs", name, role)._replace(sql=f"jobs.{name}")


def _summaries(prefix: str, units: dict[str, str], table: str) -> list[Column]:
    # The host's figures are no GPU's, although its monitor takes them.
    names = {metric: f"{prefix}{metric.removeprefix(prefix)}" for metric in units} | {
        "cpu_percent": "host_cpu_percent",
        "memory_mib": "host_memory_mib",
    }
    return [
        Column(
            f"{names[metric]}_{kind}",
            "feature",
            unit,
            f"The {words} of its samples.",
            f"{table}.{metric}",
            f"{function}({metric})",
        )
        for metric, unit in units.items()
        for kind, (function, words) in _SUMMARIES.items()
    ]
