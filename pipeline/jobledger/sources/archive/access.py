"""The settings that a worker needs to get at an archive. Credentials are not among them."""

from typing import NamedTuple


class Access(NamedTuple):
    max_unpacked_bytes: int
    # None for AWS itself.
    s3_endpoint: str | None
    s3_region: str
