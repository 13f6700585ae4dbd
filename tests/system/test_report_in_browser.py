"""The demo's report in Chromium, with the network off: each view against SQL, and each way of using it."""

import io
import re
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image

from browser import new_page, screenshot
from jobledger import connect
from lab import jobledger
from report_page import axis_labels, explored, follow, rows_of, saved, show, tiles_of

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("report")]

COLUMNS = {
    "department": "department",
    "group": "group_name",
    "user": "user_name",
    "partition": "partition_name",
    "gpu": "gpu_model",
    "cluster": "cluster",
}
# Each of the demo's runs has one GPU model at most, and both clusters are in one zone.
DAYS = "usage_costs left join (select cluster, group_name, department from organisation) using (cluster, group_name)"
RUNS = """(
    select jobs.*, department, gpu_model, wasted_gpu_hours, gpu_efficiency, measured_gpu_hours,
        timezone('America/New_York', coalesce(ended_at, started_at))::date as usage_date,
        timezone('America/New_York', started_at)::date as first_day
    from jobs
    left join organisation using (cluster, group_name)
    left join (select distinct run_id, gpu_model from job_gpus) using (run_id)
    left join waste_by_job using (run_id)
    left join efficiency_weights using (run_id)
)"""
OCTOBER, SEPTEMBER = ("2025-10-01", "2025-10-31"), ("2025-09-01", "2025-09-30")
VIEWS = [
    ({}, "group", OCTOBER, SEPTEMBER),
    ({"department": "Sciences"}, "group", OCTOBER, SEPTEMBER),
    ({"group": "gen_vision"}, "user", OCTOBER, SEPTEMBER),
    ({"user": "user003", "gpu": "h100"}, "partition", OCTOBER, SEPTEMBER),
    ({"partition": "gpu_mig"}, "department", ("2025-10-08", "2025-10-14"), ("2025-10-01", "2025-10-07")),
    (
        {"gpu": "a100", "cluster": "generated"},
        "user",
        ("2025-10-01", "2025-10-01"),
        ("2025-09-30", "2025-09-30"),
    ),
    ({"group": "gen_climate"}, "gpu", ("2025-09-25", "2025-10-05"), ("2025-09-14", "2025-09-24")),
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    jobledger("demo", "--warehouse", folder)
    return folder


def condition(filters, days=None):
    tests = ["cluster <> 'lab'", *(f"{COLUMNS[each]} = '{name}'" for each, name in filters.items())]
    return " and ".join([*tests, f"usage_date between '{days[0]}' and '{days[1]}'"] if days else tests)


def expected_tiles(sql, filters, days):
    where = condition(filters, days)
    places = condition(
        {each: filters[each] for each in filters.keys() & {"partition", "gpu", "cluster"}}, days
    )
    table = "occupancy_by_partition" if "partition" in filters else "occupancy_by_model"
    [row] = sql(
        f"""
        from (select sum(gpu_hours), sum(h200_hours), sum(cpu_hours), sum(cost) from {DAYS} where {where}),
        (
            select coalesce(sum(wasted_gpu_hours), 0), sum(gpu_efficiency * measured_gpu_hours) / sum(measured_gpu_hours)
            from {RUNS} where {where}
        ),
        (
            select (select sum(gpu_hours) from {DAYS} where cluster = 'generated' and {where}) / sum(capacity_gpu_hours)
            from {table} where {places}
        )
        """
    )
    names = "gpu_hours h200_hours cpu_hours cost wasted_gpu_hours gpu_efficiency occupancy"
    return dict(zip(names.split(), row, strict=True))


def near(figures):
    return pytest.approx(figures, abs=1e-3)


def test_each_view_equals_the_sql(demo):
    with connect(demo) as connection, explored(demo / "report.html") as page:

        def sql(query):
            return connection.execute(query).fetchall()

        def column(rows, key, name):
            return {row[key]: float(row[name]) for row in rows if float(row[name] or 0)}

        for filters, by, days, days_before in VIEWS:
            show(page, urlencode({**filters, "from": days[0], "to": days[1], "by": by}))
            where, totals = condition(filters, days), expected_tiles(sql, filters, days)
            assert {name: tiles_of(page)[name] for name in totals} == near(totals)

            rows = saved(page, page.get_by_role("button", name="Save as CSV"))
            assert {(row["from"], row["to"], *map(row.get, filters)) for row in rows} == {
                (*days, *filters.values())
            }
            name = f"coalesce({COLUMNS[by]}, 'no GPU')"
            for title, figure, table, chosen in [
                ("gpu_hours", "gpu_hours", DAYS, where),
                ("cost", "cost", DAYS, where),
                ("before", "gpu_hours", DAYS, condition(filters, days_before)),
                ("wasted_gpu_hours", "wasted_gpu_hours", RUNS, where),
            ]:
                query = f"select {name}, sum({figure}) as amount from {table} where {chosen} group by all having amount > 0"
                assert column(rows, by, title) == near(dict(sql(query))), (filters, title)

            by_day = dict.fromkeys((row["day"] for row in saved(page, page.locator("#usage-chart .csv"))), 0)
            for row in saved(page, page.locator("#usage-chart .csv")):
                by_day[row["day"]] += float(row["gpu_hours"])
            query = f"select usage_date::text, sum(gpu_hours) as amount from {DAYS} where {where} group by all having amount > 0"
            assert by_day == near(dict(sql(query)))

            ran = f"{condition(filters)} and first_day <= '{days[1]}' and usage_date >= '{days[0]}'"
            largest = sql(
                f"select gpu_hours from {RUNS} where {ran} and gpu_hours > 0 order by 1 desc limit 10"
            )
            listed = [float(row["gpu_hours"]) for row in saved(page, page.locator("#runs .csv"))]
            assert listed == near([hours for (hours,) in largest])

            waited = f"select count(*) from {RUNS} where {where.replace('usage_date', 'first_day')} and wait_seconds < 60"
            assert [(int(saved(page, page.locator("#waits .csv"))[0]["run_count"]),)] == sql(waited)


def test_the_first_screen_answers_and_every_chart_is_drawn(demo):
    with explored(demo / "report.html", 1366, 768) as page:
        screenshot(page, "report")
        for part in ("#tiles", "#usage-chart", "#leaders"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= 768
        assert re.search(r"1 of 2\s+gen_vision: runs out on 2026-01", page.inner_text("#tiles"))
        assert page.inner_text("#comparison") == "Changes are against September 2025."
        page.get_by_role("heading", name="Roofline").click()
        # Usage, waste, occupancy, two budgets, and the rooflines of two subclusters.
        assert page.locator(".chart").count() == 7
        for chart in page.locator(".chart").all():
            page.wait_for_function("chart => chart.offsetHeight > 100", arg=chart.element_handle())
            page.wait_for_timeout(300)
            pixels = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("RGB"), dtype=int)
            assert (abs(pixels[..., 0] - pixels[..., 2]) > 80).sum() > 200


def test_clicks_lead_from_the_centre_to_a_job_and_back_returns(demo):
    where = condition({"user": "user000", "gpu": "h200"}, OCTOBER)
    with connect(demo) as connection:
        [(job_id,)] = connection.execute(
            f"select job_id from {RUNS} where {where} order by gpu_hours desc limit 1"
        ).fetchall()
    with explored(demo / "report.html") as page:
        seen = [tiles_of(page)]
        for part, name in (
            ("#others", "Computing"),
            ("#leaders", "gen_vision"),
            ("#breakdown", "user000"),
            ("#others", "h200"),
        ):
            follow(page, page.locator(part).get_by_role("link", name=name, exact=True).click)
            seen.append(tiles_of(page))
        assert len({tiles["gpu_hours"] for tiles in seen}) == 5
        assert rows_of(page, "#runs")[0][0] == job_id
        assert page.locator("#budgets tbody tr:visible").count() == 1
        assert not page.locator("#details").is_visible()
        page.reload()
        page.wait_for_selector("body[data-view*=h200]")
        while len(seen) > 1:
            assert tiles_of(page) == seen.pop()
            follow(page, page.go_back)
        assert [tiles_of(page)] == seen

        follow(page, lambda: page.select_option("#period", label="September 2025"))
        follow(page, lambda: page.select_option("#measure", "cost"))
        follow(page, lambda: page.fill("#to", "2025-09-10"))
        assert page.url.endswith("#from=2025-09-01&to=2025-09-10&measure=cost")
        assert page.inner_text("#comparison") == "This page does not hold the period before."
        follow(page, lambda: page.get_by_role("link", name="Start over").click())

        chart = page.locator("#usage-chart .chart")
        chart.scroll_into_view_if_needed()
        box = chart.bounding_box()
        for step in range(20):
            page.mouse.move(box["x"] + box["width"] / 2 + 2 * step, box["y"] + 0.83 * box["height"])
            page.wait_for_timeout(100)
            if tips := page.locator(".bk-tooltip-content").all_inner_texts():
                break
        assert "October 2025\ngen_vision: " in tips[0]
        follow(page, lambda: (page.mouse.down(), page.mouse.up()))
        assert page.url.endswith("#group=gen_vision&by=user")


def test_a_keyboard_is_enough(demo):
    with explored(demo / "report.html") as page:

        def tab_to(text, key="Tab"):
            for _ in range(60):
                page.keyboard.press(key)
                if page.evaluate("document.activeElement.id || document.activeElement.innerText") == text:
                    return
            pytest.fail(f"{text} cannot be reached")

        tab_to("measure")
        follow(page, lambda: page.keyboard.press("ArrowDown"))
        tab_to("gen_language")
        follow(page, lambda: page.keyboard.press("Enter"))
        assert page.url.endswith("#group=gen_language&measure=h200_hours&by=user")
        # The keyboard stays in the card that it was in.
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.closest('figure').id") == "usage-chart"
        tab_to("Group: gen_language", "Shift+Tab")
        follow(page, lambda: page.keyboard.press("Enter"))
        tab_to("find", "Shift+Tab")
        page.keyboard.type("User007")
        follow(page, lambda: page.keyboard.press("Enter"))
        assert page.locator(".chip").all_inner_texts() == ["User: user007"]


def test_a_phone_in_the_dark(demo):
    with explored(demo / "report.html", 375, color_scheme="dark", has_touch=True) as page:
        for link in (None, "gen_vision"):
            if link:
                follow(page, page.locator("#leaders").get_by_role("link", name=link).tap)
            assert page.evaluate("document.documentElement.scrollWidth") == 375
            assert page.evaluate(
                "[...document.querySelectorAll('#figures .scroll')].every(each => each.scrollWidth <= each.clientWidth)"
            )
        screenshot(page, "report-phone", full_page=True)
        grey = np.asarray(Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("L"))
        assert np.median(grey) < 50 and 0 < (grey > 200).mean() < 0.05
        assert "1 Oct" in axis_labels(page, "usage")


@pytest.mark.parametrize("width", [1400, 375])
def test_print_has_the_view_whole_and_light(demo, width):
    with explored(demo / "report.html", width, color_scheme="dark") as page:
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 718, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= 718
        assert page.locator("select:visible, button.csv:visible").count() == 0
        assert page.get_by_text("Queued GPU-hours are the requested").is_visible()
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 36, 48)"


def test_without_its_script_the_page_still_has_the_totals(demo):
    with connect(demo) as connection:
        [(hours,)] = connection.execute(
            f"select sum(gpu_hours) from {DAYS} where {condition({}, OCTOBER)}"
        ).fetchall()
    with new_page(java_script_enabled=False) as page:
        page.goto((demo / "report.html").as_uri())
        assert page.inner_text("[data-figure=gpu_hours]") == f"{hours:,.0f}"
