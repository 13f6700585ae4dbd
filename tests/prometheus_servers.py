"""Samples for a Prometheus, and a stand-in for one on 127.0.0.1 that can also misbehave."""

import json
import math
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import fmean
from urllib.parse import parse_qsl, urlsplit

SCRAPE_SECONDS = 30


def epoch(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


class Scrapes:
    def __init__(self):
        self.series = defaultdict(dict)

    def add(self, metrics, start, end, every=SCRAPE_SECONDS, **labels):
        """Each metric has a value, or a function of the sample's number. Times are of UTC."""
        for number, moment in enumerate(range(epoch(start) + 7, epoch(end), every)):
            for name, value in metrics.items():
                self.series[name, tuple(sorted(labels.items()))][moment] = (
                    value(number) if callable(value) else value
                )
        return self

    def add_scrape(self, text, start, end, relabel=lambda labels: labels):
        """An exporter's output, as if it had stayed the same."""
        for name, labels, value in re.findall(r"(?m)^(\w+)\{(.*)\} (\S+)$", text):
            labels = relabel({key: value for key, value in re.findall(r'(\w+)="([^"]*)"', labels) if value})
            self.add({name: float(value)}, start, end, **labels)
        return self

    def __iter__(self):
        """As OpenMetrics."""
        for (name, labels), samples in sorted(self.series.items()):
            head = name + "{" + ",".join(f'{key}="{value}"' for key, value in labels) + "}"
            yield from (f"{head} {value} {moment}\n" for moment, value in sorted(samples.items()))
        yield "# EOF\n"


class StandIn(ThreadingHTTPServer):
    """Knows only the forms of query that jobledger asks. The tests that run against both hold it to the real one."""

    def __init__(self, scrapes):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scrapes, self.url, self.requests = scrapes, f"http://127.0.0.1:{self.server_port}", []
        # From the question and the right answer to a status and a body.
        self.misbehave = lambda question, answer: (200, answer)

    def answer(self, question):
        moments = range(int(question["start"]), int(question["end"]) + 1, int(question["step"]))
        found = defaultdict(dict)
        for term in reversed(question["query"].split(" or ")):
            for labels, values in self._term(term, moments).items():
                found[labels] |= values
        result = [
            {
                "metric": dict(labels),
                "values": [[moment, str(value)] for moment, value in sorted(values.items())],
            }
            for labels, values in sorted(found.items())
            if values
        ]
        return {"status": "success", "data": {"resultType": "matrix", "result": result}}

    def _term(self, term, moments):
        function, name, selector = re.search(r"(\w+)_over_time\((\w+)\{(.*?)\}", term).groups()
        factor, limit = (
            map(float, found.groups())
            if (found := re.search(r"\* (\S+) >= 0\) <= (\S+)\)", term))
            else (1, math.inf)
        )
        summary = {
            "avg": fmean,
            "count": len,
            "max": lambda values: max(each for each in [*values, -1] if each == each),
        }[function]
        series = {}
        for (own_name, labels), samples in self.scrapes.series.items():
            if own_name == name and set(re.findall(r'(\w+)="([^"]*)"', selector)) <= set(labels):
                steps = defaultdict(list)
                for moment, value in samples.items():
                    steps[-(-moment // moments.step) * moments.step].append(value)
                series[labels] = {
                    moment: summary(values) * factor
                    for moment, values in steps.items()
                    if moment in moments
                    and 0 <= summary(values) * factor <= limit
                    and ("==" not in term or min(values) == max(values) > 0)
                }
        return series

    def handle_error(self, request, client_address):
        """A client that has timed out is gone."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        question = dict(parse_qsl(urlsplit(self.path).query)) | {
            "authorization": self.headers["authorization"]
        }
        self.server.requests.append(question)
        status, answer = self.server.misbehave(question, self.server.answer(question))
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_prometheus(scrapes):
    with StandIn(scrapes) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
