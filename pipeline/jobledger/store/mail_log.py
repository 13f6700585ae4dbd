"""The record of what `notify` has sent: one line of JSON for each entry. It only grows.

As in the book, each entry holds the checksum of the one before, and the manifest that of a recent one. An entry is
committed by its line's end, so one that a crash has cut short does not count.
"""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec
import xxhash

from jobledger.errors import JobledgerError
from jobledger.store.files import flush_to_disk
from jobledger.store.manifest import BookHead, Manifest, load_manifest, save_manifest
from jobledger.store.warehouse import Warehouse


class ToldJob(msgspec.Struct, frozen=True):
    user_name: str
    cluster: str
    job_id: str
    kind: str


class ToldBudget(msgspec.Struct, frozen=True):
    # Its group, amount, unit and days: a budget that is raised or renewed is another one.
    budget: str
    passed_percent: int | None
    runs_out_early: bool


class _Entry(msgspec.Struct, kw_only=True, tag_field="entry"):
    previous_checksum: str = ""


class Sent(_Entry, tag="sent"):
    sent_at: datetime
    sent_by: str
    is_digest: bool
    user_name: str | None
    address: str
    subject: str
    body: str
    jobs: list[ToldJob]
    budgets: list[ToldBudget]


class Owed(_Entry, tag="owed"):
    """What was due before the sending began. It stays due however old it gets. Each replaces the one before."""

    # By user: the end of the earliest job.
    jobs_since: dict[str, datetime] = {}
    budgets: list[str] = []


@dataclass
class MailLog:
    sent: list[Sent] = field(default_factory=list)
    owed: Owed = field(default_factory=Owed)
    head: BookHead = field(default_factory=BookHead)
    size_bytes: int = 0

    def take(self, entry: Sent | Owed, line: bytes) -> None:
        if isinstance(entry, Sent):
            self.sent.append(entry)
        else:
            self.owed = entry
        self.head = BookHead(self.head.entry_count + 1, xxhash.xxh3_128_hexdigest(line))
        self.size_bytes += len(line) + 1


_DECODER = msgspec.json.Decoder(Sent | Owed)


def mail_log_path(warehouse: Warehouse) -> Path:
    return warehouse.raw / "_mail" / "sent.jsonl"


def mail_log_size(warehouse: Warehouse) -> int:
    path = mail_log_path(warehouse)
    return path.stat().st_size if path.exists() else 0


def load_mail_log(warehouse: Warehouse, manifest: Manifest) -> MailLog:
    path, log = mail_log_path(warehouse), MailLog()
    *lines, _unfinished = (path.read_bytes() if path.exists() else b"").split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            entry = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _damage(path, f"is damaged in line {number} ({error})") from None
        if entry.previous_checksum != log.head.checksum:
            raise _damage(path, f"has changed before line {number} since it was written")
        log.take(entry, line)
        if number == manifest.mail.entry_count and log.head != manifest.mail:
            raise _damage(path, f"has changed in line {number} since it was written")
    if len(lines) < manifest.mail.entry_count:
        raise _damage(path, f"has {len(lines):,} of its {manifest.mail.entry_count:,} lines")
    return log


def append(warehouse: Warehouse, log: MailLog, entry: Sent | Owed) -> None:
    """It is on the disk when this returns. The caller holds the lock."""
    path, entry.previous_checksum = mail_log_path(warehouse), log.head.checksum
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.truncate(log.size_bytes)
        file.write((line := msgspec.json.encode(entry)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    if not log.size_bytes:
        for folder in (path.parent, warehouse.raw):
            flush_to_disk(folder)
    log.take(entry, line)


def seal(warehouse: Warehouse, log: MailLog) -> None:
    """From now on, the loss of any of its entries is noticed. The caller holds the lock."""
    if (manifest := load_manifest(warehouse)).mail != log.head:
        manifest.mail = log.head
        save_manifest(warehouse, manifest, keeps_previous=True)


def erase_mail_log(warehouse: Warehouse) -> None:
    """The caller holds the lock."""
    seal(warehouse, MailLog())
    mail_log_path(warehouse).unlink(missing_ok=True)


def _damage(path: Path, cause: str) -> JobledgerError:
    return JobledgerError(
        f"{path} {cause}. It is the record of the messages that were sent: put it back from a backup, or give it up "
        "with `jobledger notify --forget-sent`, after which recent jobs are reported again."
    )
