import json

import duckdb
import pytest

from jobledger.models.graph import load_checks, load_models
from jobledger.models.site_sql import tables_read


@pytest.mark.parametrize("query", [*load_models().values(), *load_checks()], ids=lambda query: query.name)
def test_dependencies_are_those_that_duckdb_parses(query):
    tree = json.loads(duckdb.execute("select json_serialize_sql(?)", [query.sql]).fetchone()[0])
    assert len(tree["statements"]) == 1
    assert query.reads == tables_read(tree)
