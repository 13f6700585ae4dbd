"""Range queries against Prometheus' HTTP API."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from multiprocessing.pool import AsyncResult, ThreadPool

import msgspec
import urllib3

from jobledger.errors import JobledgerError, cause_of
from jobledger.sources.prometheus.source import Server

SHORTEST_SECONDS = 3600
MAX_QUOTED_CHARACTERS = 200
# A server works on one query with one core. It has other users, so it is given few.
QUERIES_AT_ONCE = 2


class QueryError(JobledgerError):
    """One question had no answer."""


class ServerError(QueryError):
    """No other question would have one either."""


class Series(msgspec.Struct, gc=False):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []


class _Data(msgspec.Struct):
    result: list[Series] | None = None


class _Answer(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | list[str] | None = None
    error: str = ""
    error_type: str = ""
    # How Thanos and Mimir, and VictoriaMetrics, say that a part of the answer is missing.
    warnings: list[str] = []
    is_partial: bool = False


# The values are numbers in quotes.
_DECODER = msgspec.json.Decoder(_Answer, strict=False)


@dataclass
class Client:
    server: Server
    # Why answers were incomplete.
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        server, self._token = self.server, _token(self.server)
        headers = urllib3.make_headers(basic_auth=server.user and f"{server.user}:{self._token}")
        if self._token and not server.user:
            headers["authorization"] = f"Bearer {self._token}"
        retries = urllib3.Retry(
            total=server.retries,
            status_forcelist=[429, 500, 502, 503, 504],
            backoff_factor=server.retry_wait_seconds,
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        self._connections = urllib3.PoolManager(
            headers=headers, retries=retries, timeout=server.timeout_seconds, maxsize=QUERIES_AT_ONCE
        )

    def steps_of_each(self, queries: Iterable[str], from_epoch: int, to_epoch: int) -> Iterator[list[Series]]:
        """In their order. The server works on the next ones while an answer is used."""
        asked: deque[AsyncResult[list[Series]]] = deque()
        # Unlike those of concurrent.futures, these threads are not waited for after Ctrl-C.
        with ThreadPool(QUERIES_AT_ONCE) as threads:
            try:
                for query in queries:
                    asked.append(threads.apply_async(self.steps, (query, from_epoch, to_epoch)))
                    if len(asked) > QUERIES_AT_ONCE:
                        yield asked.popleft().get()
                while asked:
                    yield asked.popleft().get()
            except ServerError:
                raise
            except QueryError:
                # The next day follows, and must not get this one's warnings or share the server with it.
                for each in asked:
                    each.wait()
                raise

    def steps(self, query: str, from_epoch: int, to_epoch: int) -> list[Series]:
        """Of the steps between those times. A period that is too much for the server is halved, so a series may come twice."""
        step = self.server.step_seconds
        status, answer = self._get(
            "query_range", {"query": query, "start": from_epoch + step, "end": to_epoch, "step": step}
        )
        if answer.status == "success" and isinstance(answer.data, _Data):
            self.warnings.extend(map(self._quoted, answer.warnings or ["isPartial"] * answer.is_partial))
            return answer.data.result or []
        is_too_much = status == HTTPStatus.UNPROCESSABLE_ENTITY or answer.error_type == "timeout"
        if is_too_much and to_epoch - from_epoch > SHORTEST_SECONDS:
            middle = (from_epoch + to_epoch) // 2 // step * step
            return self.steps(query, from_epoch, middle) + self.steps(query, middle, to_epoch)
        if status == HTTPStatus.BAD_REQUEST:
            raise ServerError(f"it refuses the query ({self._quoted(answer.error)}); check selector")
        raise QueryError(f"it answers {status} ({self._quoted(answer.error)})")

    def has_series(self, selector: str, from_epoch: int, to_epoch: int) -> bool:
        status, answer = self._get(
            "label/__name__/values", {"match[]": selector, "start": from_epoch, "end": to_epoch}
        )
        if answer.status != "success":
            cause = f"it answers {status} ({self._quoted(answer.error)})"
            raise ServerError(f"{cause} when asked which days it has; check selector, or set first_day")
        return bool(answer.data)

    def _get(self, path: str, fields: dict[str, str | int]) -> tuple[int, _Answer]:
        try:
            # A redirect is usually to a login page, and would take the token elsewhere.
            response = self._connections.request(
                "GET",
                f"{self.server.url}/api/v1/{path}",
                fields={name: str(value) for name, value in fields.items()},
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ServerError(f"it does not answer ({self._quoted(_cause(error))})") from None
        if response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            way_out = "check the token" if self._token else f"set {self.server.token_variable} or token_file"
            raise ServerError(f"it answers {response.status}; {way_out}")
        try:
            return response.status, _DECODER.decode(response.data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise ServerError(
                f"it answers {response.status}, but not as Prometheus' API does; check the URL"
            ) from None

    def _quoted(self, text: str) -> str:
        return (text.replace(self._token, "***") if self._token else text)[:MAX_QUOTED_CHARACTERS]


def _cause(error: BaseException) -> str:
    reason = getattr(error, "reason", None) or error
    return cause_of(reason.__cause__ or reason)


def _token(server: Server) -> str:
    try:
        token = (
            server.token_file.read_text("latin-1")
            if server.token_file
            else os.environ.get(server.token_variable, "")
        )
    except OSError as error:
        raise ServerError(f"its token_file {server.token_file} cannot be read ({cause_of(error)})") from None
    if not ((token := token.strip()).isascii() and token.isprintable()):
        raise ServerError(
            f"{server.token_file or server.token_variable} must hold the token alone, in one line of ASCII"
        )
    return token
