import json
import shutil
from pathlib import Path

import click

from jobledger.console.options import with_site
from jobledger.console.output import say
from jobledger.errors import JobledgerError
from jobledger.site import DEFAULT_CONFIG, Site


@click.command("init")
@with_site
def command(site: Site) -> None:
    """Write a settings file with every setting explained."""
    from jobledger.ingest.clusters import machine_zone
    from jobledger.settings import settings_template

    path = site.config or DEFAULT_CONFIG
    text = settings_template()
    if site.named_warehouse:
        folder = json.dumps(str(Path(site.named_warehouse).absolute()), ensure_ascii=False)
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
    else:
        say(
            "There is no sacct on the PATH, so name what to load in that file, or as in `jobledger run --sacct FILE`."
        )
