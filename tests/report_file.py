"""Reads a report without a browser, its packed parts too."""

import base64
import gzip
import json
import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path


class ReportFile:
    def __init__(self, path="report.html"):
        self.text = Path(path).read_text()
        self.about = json.loads(self._script("about"))
        self.tables = json.loads(gzip.decompress(base64.b64decode(self._script("sums"))))
        links = re.findall(r'download="([^"]*)\.csv" href="data:text/csv;base64,([^"]*)"', self.text)
        self._csv_texts = [base64.b64decode(content).decode("utf-8-sig") for _, content in links]
        self.csvs = dict(zip((name for name, _ in links), self._csv_texts, strict=True))

    def _script(self, name):
        return re.search(f'id="{name}">(.*?)</script>', self.text, re.S)[1]

    def everything(self):
        """All that a curious reader could get out of it, without the code that every report has."""
        code = (
            r'<script(?: type="module"| type="text/plain"[^>]*)?>.*?</script>|<style>.*?</style>|base64,[^"]*'
        )
        return "\n".join([re.sub(code, "", self.text, flags=re.S), json.dumps(self.tables), *self._csv_texts])

    def sums(self, table, column, by):
        rows, sums = self.tables[table], Counter()
        for place, series in enumerate(rows["series"]):
            key = (
                rows[by][place] if by in rows else self.about["names"][by][self.tables["series"][by][series]]
            )
            sums[date(1970, 1, 1) + timedelta(key) if by == "day" else key] += rows[column][place]
        return dict(sums)
