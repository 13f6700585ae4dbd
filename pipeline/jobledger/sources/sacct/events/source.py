from jobledger.ingest.signs import Sign, has_line
from jobledger.ingest.source import Source
from jobledger.store.schema import columns

EVENT_TABLE = "node_events"
# Free text comes last.
EVENT_FIELDS = "Cluster,NodeName,Start,End,State,TRES,Reason"

SOURCE = Source(
    name="events",
    flag_help="What `sacctmgr show event` printed: a file, a folder or a glob.",
    example_path="exports/events/*.txt",
    sign=Sign("a list of node events", has_line(r"(?i)(?=.*\bNodeName\b)(?!.*\bJobID).*\bReason\b")),
    asset="raw_events",
    description="When nodes were down or drained, as saved from sacctmgr, with the lines that were rejected.",
    # Times are epochs or ISO text. The listing has every event from known_from to known_to.
    raw_tables={
        EVENT_TABLE: columns(
            integer="reading_id",
            bigint="line",
            varchar="cluster hostname started ended state tres reason known_from known_to",
        )
    },
    loader="jobledger.sources.sacct.events.load:events_load",
)
