"""The raw tables that are kept by day. A range of job ids sees the days of its own runs, so a night rebuilds no old range."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from jobledger.models.periods import day_number
from jobledger.models.tables import ModelSource, parquet_select
from jobledger.store.manifest import Manifest, Part, SourceFile
from jobledger.store.warehouse import Warehouse


class DatedTables:
    """Tables go by the names that models read them under, and days by their numbers."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest, sources: Sequence[ModelSource]) -> None:
        self._warehouse = warehouse
        self._schemas = {
            f"raw_{name}": each.raw_tables[name] for each in sources for name in each.dated_tables
        }
        files = {file.reading_id: file for file in manifest.files if file.day}
        self._stored: dict[tuple[str, int], list[tuple[SourceFile, Part]]] = defaultdict(list)
        for part in manifest.parts if files else ():
            for file in map(files.get, part.reading_ids) if f"raw_{part.table}" in self else ():
                if file and file.day:
                    self._stored[f"raw_{part.table}", day_number(file.day)].append((file, part))

    def __contains__(self, table: str) -> bool:
        return table in self._schemas

    def state(self, table: str, days: Collection[int]) -> object:
        return sorted({(file.reading_id, file.digest) for file, _ in self._of(table, days)})

    def parts(self, table: str, days: Collection[int]) -> list[Part]:
        return list(dict.fromkeys(part for _, part in self._of(table, days)))

    def select(self, table: str, days: Collection[int]) -> str:
        """It may have rows of other days too, which no run of the range overlaps."""
        return parquet_select(self._warehouse, self.parts(table, days), self._schemas[table])

    def _of(self, table: str, days: Collection[int]) -> list[tuple[SourceFile, Part]]:
        return [each for day in sorted(days) for each in self._stored.get((table, day), ())]
