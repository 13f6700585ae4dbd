import json
import shutil
from pathlib import Path

import click

from jobledger.cli.options import Place, with_place
from jobledger.cli.output import say
from jobledger.errors import JobledgerError
from jobledger.store.warehouse import DEFAULT_CONFIG


@click.command("init")
@with_place
def command(place: Place) -> None:
    """Write a settings file with every setting explained."""
    from jobledger.config import TEMPLATE
    from jobledger.ingest.clusters import machine_zone

    path = place.config or DEFAULT_CONFIG
    text = TEMPLATE.read_text(encoding="utf-8")
    if place.named_warehouse:
        folder = json.dumps(str(Path(place.named_warehouse).absolute()), ensure_ascii=False)
        text = text.replace('# warehouse = "warehouse"', f"warehouse = {folder}")
    if has_sacct := shutil.which("sacct"):
        text = text.replace("# [pull]\n# enabled = true", "[pull]\nenabled = true")
        text = text.replace('# timezone = "America/New_York"', f'timezone = "{machine_zone()}"')
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise JobledgerError(f"{path} exists already, and is left as it is") from None
    say(f"Wrote {path}")
    if has_sacct:
        say(
            f"sacct is here, so `jobledger run` will pull from it. Days follow this machine's zone, {machine_zone()}."
        )
