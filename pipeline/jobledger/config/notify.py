"""The settings of `jobledger notify`. None of them holds a secret."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from jobledger.config.section import Rate, Section, Share

Kind = Literal["idle_gpus", "unused_gpus", "large_gpu", "memory", "cpus", "time_limit", "budget"]

# Narrower than the standard: nothing that routes (% !), names a pipe or a file, or starts an option.
_LOCAL_PART = r"[A-Za-z0-9_][A-Za-z0-9_+'-]*(\.[A-Za-z0-9_+'-]+)*"
_DOMAIN = r"[A-Za-z0-9][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)*"


def is_address(text: str) -> bool:
    return len(text) <= 254 and bool(re.fullmatch(f"{_LOCAL_PART}@{_DOMAIN}", text))


def _checked_address(text: str) -> str:
    if not is_address(text):
        raise ValueError(f"{text!r} is not one plain address, such as ann@example.org")
    return text


def _checked_domain(text: str) -> str:
    if not re.fullmatch(_DOMAIN, domain := text.removeprefix("@")):
        raise ValueError(f"{text!r} is not a domain, such as example.org")
    return domain


Address = Annotated[str, AfterValidator(_checked_address)]
Person = Annotated[str, AfterValidator(lambda name: _checked_address(name) if "@" in name else name)]


class Smtp(Section):
    host: str = Field(pattern=r"^[\w.:-]+$")
    port: int | None = Field(default=None, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: Path | None = None
    user: str | None = Field(default=None, pattern=r"^[ -~]+$")
    password_file: Path | None = None

    @model_validator(mode="after")
    def _keeps_the_password_secret(self) -> Self:
        if self.user and self.security == "none":
            raise ValueError('with security = "none" the password would travel in the clear')
        if self.password_file and not self.user:
            raise ValueError("password_file needs a user")
        return self


class Exempt(Section):
    users: list[str] = []
    groups: list[str] = []
    partitions: list[str] = []
    qos: list[str] = []


class Notify(Section):
    nightly: bool = False
    sender: Address | None = None
    administrator: Address | None = None
    smtp: Smtp | None = None
    sendmail: str | None = None
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    domain: Annotated[str, AfterValidator(_checked_domain)] | None = None
    addresses: dict[str, Address] = {}
    leaders: dict[str, list[Person] | Person] = {}
    exempt: Exempt = Exempt()
    templates: Path | None = None
    kinds: list[Kind] = ["idle_gpus", "unused_gpus", "large_gpu", "memory", "cpus", "time_limit", "budget"]
    max_messages: int = Field(default=50, ge=1)
    quiet_days: int = Field(default=7, ge=1, le=3650)
    lookback_days: int = Field(default=14, ge=1, le=36500)
    budget_percents: list[Annotated[int, Field(ge=1, le=1000, strict=True)]] = [50, 80, 100]
    cpu_efficiency: Share = 0.25
    gpu_memory_share: Share = 0.25
    min_unused_cpus: Rate = 4
    min_gpu_hours: Rate = 2
    min_cpu_hours: Rate = 24
    min_gib_hours: Rate = 100
    min_limit_hours: Rate = 12

    @model_validator(mode="after")
    def _has_one_way_to_send(self) -> Self:
        if self.sendmail is not None and not shlex.split(self.sendmail):
            raise ValueError("sendmail is empty")
        if self.smtp and self.sendmail:
            raise ValueError("give either sendmail or [notify.smtp]")
        if self.nightly and (missing := self.missing_for_sending()):
            raise ValueError(f"nightly = true needs {missing}")
        return self

    def missing_for_sending(self) -> str:
        missing = [] if self.sender else ['sender = "ADDRESS" under [notify]']
        if not (self.smtp or self.sendmail):
            missing.append(
                'either host = "SERVER" under [notify.smtp] or sendmail = "/usr/sbin/sendmail" under [notify]'
            )
        return ", and ".join(missing)

    def address_of(self, user: str) -> str | None:
        guessed = f"{user}@{self.domain or ''}"
        return self.addresses.get(user) or (guessed if is_address(guessed) else None)

    def leaders_of(self, group: str) -> list[str]:
        leaders = self.leaders.get(group, [])
        return [leaders] if isinstance(leaders, str) else leaders
