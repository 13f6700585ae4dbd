"""The settings file, `jobledger.toml`: the common settings, and those of each source."""

import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError, create_model

from jobledger.config import Cluster, Settings, Sources
from jobledger.config.groups import Groups, Tree
from jobledger.errors import UnreadableFileError, WrongCallError, cause_of
from jobledger.formats.text import whole_text
from jobledger.ingest.addresses import anchored_source
from jobledger.sources.logs.source import LogSettings, with_log_settings
from jobledger.sources.prometheus.source import PrometheusSettings, Server
from jobledger.sources.registry import SOURCES
from jobledger.sources.sacct.pull.source import PullSettings

_paths: dict[str, Any] = {source.name: (list[str], []) for source in SOURCES if source.example_path}
SourcePaths = create_model("SourcePaths", __base__=Sources, __module__=__name__, **_paths)
_sections: dict[str, Any] = {each.name: (each.settings, each.settings()) for each in SOURCES if each.settings}
_sections["sources"] = (SourcePaths, SourcePaths())
SiteSettings = create_model("SiteSettings", __base__=Settings, __module__=__name__, **_sections)


def settings_template() -> str:
    """Every setting, explained and commented out."""
    paths = [f'# {each.name} = ["{each.example_path}"]\n' for each in SOURCES if each.example_path]
    files = [Path(__file__).with_name("config_template.toml"), *(each.template for each in SOURCES)]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files if file)
    return text.replace("# [sources]\n", "".join(["# [sources]\n", *paths]))


def load_settings(path: Path | None) -> Settings:
    """The settings in the file, or the defaults without one. Paths in it are relative to its folder."""
    if path is None:
        return SiteSettings()
    try:
        settings = SiteSettings.model_validate(tomllib.loads(whole_text(path)))
    except (UnreadableFileError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise WrongCallError(f"{path}: {cause_of(error)}") from None
    except ValidationError as error:
        raise WrongCallError("\n".join(f"{path}: {_describe(fault)}" for fault in error.errors())) from None
    return _anchored(settings, path.absolute().parent)


def _describe(fault: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    cause = str(fault["msg"]).removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchored(path: Path | None) -> Path | None:
        return path and folder / path.expanduser()

    def with_tree(section: Groups | Tree) -> Groups | Tree:
        return section.model_copy(update={"associations": anchored(section.associations)})

    def with_command(section: Cluster | PullSettings) -> Cluster | PullSettings:
        command = section.sacct_command and _anchored_command(section.sacct_command, folder)
        return (
            section.model_copy(update={"sacct_command": command})
            if command != section.sacct_command
            else section
        )

    def with_token_file(server: Server) -> Server:
        return server.model_copy(update={"token_file": anchored(server.token_file)})

    prometheus = settings.section(PrometheusSettings)
    servers = {name: with_token_file(server) for name, server in prometheus.servers.items()}
    sources = {
        kind: [anchored_source(path, folder) for path in paths]
        for kind, paths in settings.sources
        if isinstance(paths, list)
    }
    logs = settings.section(LogSettings)
    assumed = {str(anchored(Path(path))): gpus for path, gpus in logs.assume_gpus.items()}
    return with_log_settings(settings, assume_gpus=assumed).model_copy(
        update={
            "warehouse": anchored(settings.warehouse),
            "sql_folder": anchored(settings.sql_folder),
            "groups": with_tree(settings.groups).model_copy(
                update={"trees": list(map(with_tree, settings.groups.trees))}
            ),
            "report": settings.report.model_copy(update={"output": anchored(settings.report.output)}),
            "sources": settings.sources.model_copy(update=sources),
            "pull": with_command(settings.section(PullSettings)),
            "prometheus": with_token_file(prometheus).model_copy(update={"servers": servers}),
            "clusters": {name: with_command(cluster) for name, cluster in settings.clusters.items()},
        }
    )


def _anchored_command(command: str, folder: Path) -> str:
    """Only the program: later words may be paths on another host. A bare name is looked for on the PATH."""
    program, *arguments = shlex.split(command)
    if "/" not in program or Path(program).is_absolute():
        return command
    return shlex.join([str(folder / Path(program).expanduser()), *arguments])
