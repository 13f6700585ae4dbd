"""The labels of `export job-features`: a job's tags in ClusterCockpit, its state, or its bound."""

from collections.abc import Iterator

from jobledger.errors import WrongCallError
from jobledger.reports.ml_export.plan import Column, Plan, free_names, of_run, stored
from jobledger.reports.pseudonyms import create_pseudonyms
from jobledger.store.database import Connection, sql_text

# ClusterCockpit gives tags of this type by rules on a job's stored statistics.
RULE_TAG_TYPE = "jobClass"
# The types that ClusterCockpit gives by itself. Any other is free text.
_KNOWN_TAG_TYPES = ("app", RULE_TAG_TYPE)
_OF_THE_LEDGER = ("state", "bound")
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

_TAGS = """
    create temp table job_tags as
    select archive_key, if(contains(tag, ':'), split_part(tag, ':', 1), '') as type, tag[strpos(tag, ':') + 1:] as name
    from (select archive_key, unnest(tags) as tag from archive_jobs semi join split_jobs using (archive_key))
"""
_HIDE_TAGS = """
    update job_tags set
        name = (select pseudonym from tag_pseudonyms as hidden where hidden.name = job_tags.name),
        type = if(list_contains(?, type), type, (select pseudonym from tag_pseudonyms as hidden where hidden.name = type))
"""
ALL_TAGS = Column(
    "tags",
    "identifier",
    "",
    "All of its tags in ClusterCockpit, as type:name, joined by commas.",
    "",
    "string_agg(concat_ws(':', nullif(type, ''), name), ',' order by type, name)",
)


class Labels:
    """Makes the temporary table `job_tags`, of the jobs in `split_jobs`."""

    def __init__(self, connection: Connection, plan: Plan) -> None:
        connection.execute(_TAGS)
        rows = connection.execute(
            "select distinct type from job_tags where type <> '' order by type"
        ).fetchall()
        types = [name for (name,) in rows]
        known = [*types, *_OF_THE_LEDGER]
        self._choices = f"--target takes {', '.join(known)}."
        if odd := [target for target in plan.targets if target not in known]:
            raise WrongCallError(f"No job has a tag of the type {odd[0]!r}. {self._choices}")
        usual = [
            name
            for name in types
            if name not in _GIVEN_AWAY_BY and (name in _KNOWN_TAG_TYPES or not plan.key)
        ]
        self._names = list(dict.fromkeys(plan.targets)) or usual
        self.giveaways = tuple(start for name in self._names for start in _GIVEN_AWAY_BY.get(name, ()))
        # Tags are free text. Equal ones stay equal.
        if plan.key:
            texts = "select type from job_tags union select name from job_tags"
            create_pseudonyms(connection, plan.key, "tag_pseudonyms", "tag", texts)
            connection.execute(_HIDE_TAGS, [["", *_KNOWN_TAG_TYPES, *self._names]])

    def warnings(self) -> Iterator[str]:
        if not self._names:
            yield f"There is no label: no job has a tag that serves as one. {self._choices}"
        for name in self._names:
            if starts := _GIVEN_AWAY_BY.get(name):
                features = ", ".join(f"{each}..." for each in starts)
                yield f"These features would give {name} away, and are left out: {features}"

    def tag_columns(self) -> list[Column]:
        types = [label for label in self._names if label not in _OF_THE_LEDGER]
        return [
            Column(
                f"label_{name}",
                "target",
                "",
                f"Its tags of the type {tag_type}.",
                "tags",
                f"string_agg(name, '+' order by name) filter (type = {sql_text(tag_type)})",
            )
            for tag_type, name in free_names(types, _OF_THE_LEDGER).items()
        ]

    def columns(self) -> list[Column]:
        own = {
            "state": of_run("state", "target"),
            "bound": stored("roofline_jobs", "bound", "target")._replace(sql="roofline_jobs.bound"),
        }
        return [
            *(column._replace(sql=f"tags.{column.name}") for column in self.tag_columns()),
            *(column._replace(name=f"label_{name}") for name, column in own.items() if name in self._names),
        ]
