"""Files that lie at the top of a checkout and inside the package once it is installed."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent.parent

SQL_FOLDER = _ROOT / "sql"
EXAMPLES_FOLDER = _ROOT / "examples"
DAGSTER_YAML = _ROOT / "dagster.yaml"
