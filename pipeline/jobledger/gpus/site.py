"""The site's GPU settings, checked against the catalog."""

import difflib
from typing import Any

from jobledger.config import Settings
from jobledger.errors import WrongCallError
from jobledger.formats.hostlist import expand_hosts
from jobledger.gpus.catalog import UNKNOWN, build_catalog
from jobledger.gpus.names import Gpu, GpuNames


class SiteGpus:
    """Raises WrongCallError for a setting that names a model which does not exist."""

    def __init__(self, settings: Settings) -> None:
        site = settings.gpus
        self.catalog = build_catalog(site)
        for setting, models in [
            ("gpus.weights", list(site.weights)),
            ("gpus.rgu", list(site.rgu)),
            ("cost.rates", [rate.gpu_model for rate in settings.cost.rates if rate.gpu_model]),
            ("cost.factors", [each.gpu_model for each in settings.cost.factors if each.gpu_model]),
            ("corrections", [fix.gpu_model for fix in settings.corrections if fix.gpu_model]),
            ("capacity", [pool.gpu_model for pool in settings.capacity]),
        ]:
            if unknown := sorted(set(models) - self.catalog.keys()):
                raise self._no_such_model(setting, unknown[0])
        self._check_added_models(settings)
        self.names = GpuNames(self.catalog, {})
        aliases = {alias: self._gpu("gpus.aliases", model) for alias, model in site.aliases.items()}
        self.names = GpuNames(self.catalog, aliases)

        self.nodes: list[dict[str, Any]] = []
        self.partitions: list[dict[str, Any]] = []
        self._add_maps(None, site.nodes, site.partitions)
        for name, cluster in settings.clusters.items():
            self._add_maps(name, cluster.gpu_nodes, cluster.gpu_partitions)
        for host_list, renames in site.node_aliases.items():
            for gpu_type, model in renames.items():
                self._add_nodes(None, host_list, gpu_type.lower(), self._gpu("gpus.node_aliases", model))
        self._check_each_node_has_one_model()

    def assumed(self, setting: str, text: str) -> str:
        """MODEL:COUNT in the spelling that the models read."""
        name, _, count = (part.strip() for part in text.rpartition(":"))
        if not (count.isascii() and count.isdecimal() and len(count) <= 6):
            raise WrongCallError(
                f"{setting} is {text!r}; give a model and a count, such as a100:4 or unknown:1."
            )
        gpu = self._gpu(setting, name or UNKNOWN)
        return f"{' mig '.join(filter(None, gpu))}:{int(count)}"

    def _add_maps(self, cluster: str | None, nodes: dict[str, str], partitions: dict[str, str]) -> None:
        prefix = f"clusters.{cluster}.gpu_" if cluster else "gpus."
        for host_list, model in nodes.items():
            self._add_nodes(cluster, host_list, None, self._gpu(f"{prefix}nodes", model))
        for partition, model in partitions.items():
            gpu = self._gpu(f"{prefix}partitions", model)
            self.partitions.append({"cluster": cluster, "partition_name": partition, **gpu._asdict()})

    def _add_nodes(self, cluster: str | None, host_list: str, gpu_type: str | None, gpu: Gpu) -> None:
        for host in expand_hosts(host_list):
            self.nodes.append({"cluster": cluster, "host": host, "gpu_type": gpu_type, **gpu._asdict()})

    def _gpu(self, setting: str, name: str) -> Gpu:
        gpu = Gpu(name, None) if name in self.catalog else self.names.identify(name)
        if gpu.gpu_model is None:
            raise self._no_such_model(setting, name)
        return gpu

    def _no_such_model(self, setting: str, name: str) -> WrongCallError:
        close = difflib.get_close_matches(name.lower(), self.catalog, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        place = setting if setting.startswith("-") else f"The setting {setting}"
        return WrongCallError(
            f"{place} names {name!r}, which is not a GPU model; {hint}"
            "To add a model, give it a factor under [gpus.h200_factors]."
        )

    def _check_added_models(self, settings: Settings) -> None:
        """A factor for `A100` would add a second model beside `a100`, and change nothing."""
        built_in = build_catalog(settings.gpus.model_copy(update={"h200_factors": {}}))
        spelled = {model.replace("_", ""): model for model in built_in}
        for name in settings.gpus.h200_factors:
            model = spelled.get("".join(filter(str.isalnum, name.lower())), name)
            if model != name:
                raise WrongCallError(f"The setting gpus.h200_factors names {name!r}; write it as {model!r}.")

    def _check_each_node_has_one_model(self) -> None:
        seen: dict[tuple[Any, ...], dict[str, Any]] = {}
        for node in self.nodes:
            other = seen.setdefault((node["cluster"], node["host"], node["gpu_type"]), node)
            if other is not node:
                setting = "gpus.node_aliases" if node["gpu_type"] else "gpus.nodes"
                setting = f"clusters.{node['cluster']}.gpu_nodes" if node["cluster"] else setting
                first, second = other["gpu_model"], node["gpu_model"]
                given = "a GPU model twice" if first == second else f"two GPU models, {first} and {second}"
                raise WrongCallError(
                    f"The settings give node {node['host']} {given}: the host lists of {setting} overlap."
                )
