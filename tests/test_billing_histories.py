"""Whatever happens in whatever order, closed invoices stay, and all lines add up to the charges less the credits."""

from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from billing import PRICES, Centre, job
from helpers import Ledger, export_text
from jobledger.billing.closing import close_month
from jobledger.billing.credits import give_credit
from jobledger.ingest.forget import forget
from jobledger.settings import load_settings
from jobledger.site import Site

FIRST_DAY = datetime(2025, 6, 1)
DAYS = st.integers(0, 75)
RUNS = st.tuples(DAYS, st.integers(1, 3000), st.sampled_from(["ann", "bob"]))
STEPS = st.one_of(
    st.tuples(st.just("load"), st.lists(RUNS, min_size=1, max_size=6)),
    st.tuples(st.just("close"), st.sampled_from([6, 7, 8, 9])),
    st.tuples(st.just("price"), st.tuples(st.integers(0, 999), DAYS)),
    st.tuples(st.just("move"), DAYS),
    st.tuples(st.just("credit"), st.integers(1, 99999)),
    st.tuples(st.just("forget"), st.none()),
)


class History:
    """Keeps its own account of the runs, in fractions."""

    def __init__(self, folder):
        self.ledger, self.config = Ledger(folder), folder / "jobledger.toml"
        self.files, self.prices, self.moved_day, self.credited = {}, {0: 333}, 99, 0
        self.next_id, self.sent = 1, {}
        self.load([(0, 20, "bob"), (29, 2000, "ann"), (45, 77, "ann")])
        self.kept = self.files.popitem()[1]
        self.site()
        self.ledger.publish()

    def site(self):
        rates = [
            f"{{ gpu_hour = {price / 1000}, from_day = {_day(day)} }}" for day, price in self.prices.items()
        ]
        self.config.write_text(
            f"range_records = 24\n[cost]\nrates = [{', '.join(rates)}]\n"
            f"[[groups.moves]]\nuser = 'ann'\ngroup = 'bio'\nfrom_day = {_day(self.moved_day)}"
        )
        self.ledger.settings = load_settings(self.config)
        return Site(self.ledger.warehouse.root, self.config)

    def load(self, runs):
        jobs = [
            job(number, f"{_day(day)}T12:00:00", minutes / 60, User=user)
            for number, (day, minutes, user) in enumerate(runs, self.next_id)
        ]
        self.next_id += len(runs)
        self.ledger.add(*jobs)
        self.files[str(self.ledger.folder / f"export-{self.ledger._file_count}.txt")] = runs

    def close(self, month):
        close_month(self.site(), date(2025, month, 1), force=True)
        self.sent.setdefault(month, self.invoices(month))

    def price(self, change):
        self.prices[change[1]] = change[0]

    def move(self, day):
        self.moved_day = day

    def credit(self, cents):
        give_credit(self.site(), "lab", Decimal(cents) / 100, "goodwill", None, None, None)
        self.credited += Fraction(cents, 100)

    def forget(self, _):
        if self.files:
            forget(self.ledger.warehouse, self.ledger.settings, [self.files.popitem()[0]])

    def invoices(self, month):
        return self.ledger.rows(
            f"from invoice_lines where month = '2025-{month:02}' order by group_name, line_number"
        )

    def due(self):
        due = Counter({"lab": -self.credited})
        for first_day, minutes, user in [run for runs in [self.kept, *self.files.values()] for run in runs]:
            for day, count in Counter(
                first_day + (720 + minute) // 1440 for minute in range(minutes)
            ).items():
                price = self.prices[max(since for since in self.prices if since <= day)]
                due["bio" if user == "ann" and day >= self.moved_day else "lab"] += Fraction(
                    count * price, 60_000
                )
        return due


def _day(number):
    return (FIRST_DAY + timedelta(number)).date()


@settings(
    max_examples=4,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(STEPS, min_size=7, max_size=7))
def test_closed_invoices_stay_and_all_lines_add_up(tmp_path_factory, steps):
    history = History(tmp_path_factory.mktemp("history"))
    for name, argument in [("close", 6), *steps]:
        getattr(history, name)(argument)
        history.site()
        history.ledger.publish()
        assert {month: history.invoices(month) for month in history.sent} == history.sent
        lines = history.ledger.rows("select group_name, exact_amount, amount from invoice_lines")
        for group in ("lab", "bio"):
            exact = sum(Fraction(exact) for name, exact, _ in lines if name == group)
            assert abs(exact - history.due()[group]) < Fraction(1, 10**9)
        assert all(abs(exact - amount) < Decimal("0.00500001") for _, exact, amount in lines)


def test_a_billed_run_is_refunded_when_its_whole_period_is_forgotten(ledger, cli):
    """Each day is a period. The first keeps its own rows, and takes over the days of the second."""
    centre = Centre(ledger, cli).configure(f"range_records = 1\n{PRICES}")
    later = ledger.write(export_text(job(2, "2025-06-20T12:00:00", hours=3)))
    centre.add(job(1, "2025-06-02T12:00:00")).ledger.load(later)
    centre.do("close", "2025-06", "--force")
    adjustments = "select amount from invoice_lines where kind = 'adjustment'"

    forget(ledger.warehouse, ledger.settings, [str(later)])
    assert ledger.publish().rows(adjustments) == [(-6,)]
    assert ledger.load(later).rows(adjustments) == []
