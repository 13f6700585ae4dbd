"""A job script: what it asks for, and the names that its logs have."""

import itertools
import re
from pathlib import Path, PurePosixPath

from jobledger.formats.text import decoded_blocks, mend_utf8
from jobledger.sources.logs.reader.facts import Fact, Rank
from jobledger.sources.logs.reader.runs import Log
from jobledger.sources.logs.reader.script_lines import option_facts

# Options stand at the top, and an installer named .sh may be huge.
HEAD_BYTES = 64 << 10

# Together these give the number of GPUs, so they are taken from a script together or not at all.
_COUNTS = (
    "gpu_count",
    "gpus_per_node",
    "gpus_per_task",
    "node_count",
    "fewest_nodes",
    "task_count",
    "tasks_per_node",
)
_OUTPUT = re.compile(r"(?<![\w-])(--output|--error|-o|-e)(?:=| +)[\"']?([^\s\"']+)")
_SYMBOL = re.compile(r"%\d*([A-Za-z%])")
_NUMBER_SYMBOLS = "AaJjnts"


def read_job_script(path: Path) -> Log:
    """A file without #SBATCH lines has no run."""
    facts: dict[str, Fact] = {}
    outputs: dict[str, str] = {}
    head = mend_utf8(next(decoded_blocks(path))[:HEAD_BYTES]).decode().replace("\xa0", " ")
    if not (lines := _option_lines(head)):
        return Log([])
    for line in lines:
        options = "#SBATCH" + re.split(r"\s#", line.partition("#SBATCH")[2])[0]
        # A later option replaces an earlier one.
        facts |= {fact.field: fact._replace(line=f"{path.name}: {options}") for fact in option_facts(options)}
        outputs |= {option.lstrip("-")[0]: name for option, name in _OUTPUT.findall(options)}
    job_name = facts["job_name"].value if "job_name" in facts else path.name
    own_id = re.fullmatch(r"(\d+)_submission\.sh", path.name)
    own = {
        "script": path.stem,
        "script_job_id": own_id and own_id[1],
        "request": " ".join(f"{name}={facts[name].value}" for name in _COUNTS if name in facts),
    }
    for letter, name in (outputs or {"o": "slurm-%j.out"}).items():
        own[f"log_pattern_{letter}"] = _log_pattern(name.replace("%x", job_name))
        own[f"log_shape_{letter}"] = _shape(PurePosixPath(name.replace("%x", job_name)).name)
    folders = PurePosixPath(outputs.get("o", "").replace("%x", job_name)).parent.name
    own["log_folder"] = "" if "%" in folders else folders
    own["names_its_log"] = "yes" if outputs else ""
    return Log([facts | {name: Fact(name, value, Rank.REQUEST, "") for name, value in own.items() if value}])


def _option_lines(script: str) -> list[str]:
    """sbatch stops at the first command. Commands before the first option may be those of a wrapper around it."""
    lines = itertools.dropwhile(
        lambda line: not line.startswith("#SBATCH"), map(str.strip, script.splitlines())
    )
    header = itertools.takewhile(lambda line: not line or line.startswith("#"), lines)
    return [line for line in header if line.startswith("#SBATCH")]


def _log_pattern(name: str) -> str:
    """A regular expression for the file's own name, since logs are often moved."""
    parts = _SYMBOL.split(PurePosixPath(name).name)
    texts = [re.sub(r"[^\w]", lambda found: f"\\x{{{ord(found[0]):x}}}", text) for text in parts[::2]]
    symbols = [r"\d+(?:[_.]\d+)?" if symbol in _NUMBER_SYMBOLS else ".+" for symbol in parts[1::2]]
    return "".join(text + symbol for text, symbol in zip(texts, [*symbols, r"(?:\.gz)?"], strict=True))


def _shape(name: str) -> str:
    """The letters that every such name has, by which SQL joins them; or * if a symbol stands for letters."""
    is_open = any(symbol not in _NUMBER_SYMBOLS for symbol in _SYMBOL.findall(name))
    return "*" if is_open else "." + re.sub("[^A-Za-z]", "", _SYMBOL.sub("", name))
