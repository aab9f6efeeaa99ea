import re
from pathlib import Path

import survtrack as st
from survtrack.report.wording import number
from tests.helpers import cohort_table


def test_the_report_shows_the_scores_needs_no_network_and_keeps_text_as_text():
    table = cohort_table(kind="interval").assign(id=lambda t: "subject-" + t["id"])
    table.to_csv("cohort.csv", index=False)
    result = st.run_study("cohort.csv", "out", name="<b>$x$ & y</b>", models="cox", tracking={"enabled": False})
    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;$x$ &amp; y&lt;/b&gt;" in page
    assert "<b>" not in page
    assert number(result.means.loc["cox", "log_likelihood"]) in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count("data:image/svg+xml") >= 2
    assert "subject-" not in page
