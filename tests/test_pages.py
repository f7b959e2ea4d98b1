import base64
import io
import re
import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright
from samples import played, searched

import cuebandit
from cuebandit.reports.pages import page_names

IDS = ["<b>x</b>", "../x", "007", "Zoë", "a", "A", "$\\nope$"]


def require_no_sideways_scroll(page):
    page.evaluate("document.querySelectorAll('details').forEach(x => x.open = true)")
    boxes = "[...document.querySelectorAll('html, div')]"
    fits = f"{boxes}.every(x => x.scrollWidth <= x.clientWidth + 1)"
    page.wait_for_function(fits, timeout=5000)


def renamed(frame, ids):
    names = dict(zip(frame["participant"].unique(), ids, strict=True))
    return frame.assign(participant=frame["participant"].map(names))


@pytest.fixture(scope="module")
def bandit(tmp_path_factory):
    frame = renamed(played("tau_switch", people=len(IDS)), IDS)
    result = cuebandit.fit_human(frame, models="wsls,latent_state,tau_switch", method="exact")
    return result.save(tmp_path_factory.mktemp("bandit") / "out")


@pytest.fixture(scope="module")
def cues(tmp_path_factory):
    result = cuebandit.cue_search(renamed(searched(people=3), IDS[:3]))
    return result.save(tmp_path_factory.mktemp("cues") / "out")


def everything_in(path):
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    images = [base64.b64decode(image["src"].split(",")[1]).decode() for image in page("img")]
    return page, " ".join([page.get_text(), *images])


@pytest.mark.parametrize("folder", ["bandit", "cues"])
def test_pages_work_from_disk_in_a_browser(folder, request):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    index, trouble = (request.getfixturevalue(folder) / "index.html").as_uri(), []
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=browser, args=flags).new_page()
        page.set_viewport_size({"width": 375, "height": 700})
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
        page.goto(index)
        require_no_sideways_scroll(page)

        table = page.locator("details", has_text="per person").first
        column = {"bandit": 3, "cues": 4}[folder]  # of numbers
        heading = table.locator("th").nth(column)
        for descending in (False, True):
            heading.click()
            values = list(
                map(float, table.locator(f"td:nth-child({column + 1})").all_text_contents())
            )
            assert values == sorted(values, reverse=descending)
            assert len(set(values)) > 1

        assert page.locator("td a").count() >= 3
        for link in range(page.locator("td a").count()):
            page.goto(index)
            name = page.locator("td a").nth(link).text_content()
            page.locator("td a").nth(link).click()
            page.wait_for_load_state()
            assert name in page.locator("h1").text_content()
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            require_no_sideways_scroll(page)
    assert trouble == []


def test_every_id_shows_as_typed_on_its_own_page_inside_the_folder(bandit):
    names = page_names(IDS)
    assert len({name.casefold() for name in names.values()}) == len(IDS)
    assert set((bandit / "participants").iterdir()) == {bandit / name for name in names.values()}
    assert list(bandit.parent.iterdir()) == [bandit]
    for person, name in names.items():
        page, text = everything_in(bandit / name)
        assert page.h1.get_text() == f"Participant {person}"
        assert not page("b")
        assert not any(other in text for other in {"Zoë", "../x", "nope"} if other not in person)
        assert (bandit / name).stat().st_size < 1e6
    assert "$\\nope$" in (bandit / "figures" / "agreement.svg").read_text(encoding="utf-8")


def test_the_dashboard_opens_with_one_winner_and_names_only_what_varies(bandit):
    page, text = everything_in(bandit / "index.html")
    people = cuebandit.load(bandit).participants
    wins = (people["adequate"] & (people["best_model"] == "tau_switch")).sum()
    first = page.section.get_text()
    assert f"The leading model is τ-switch, which is the best for {wins} of 7 people" in first
    assert "WSLS" not in first
    assert "horizon 6" not in text


def test_a_models_page_has_every_cell_and_a_participants_has_no_code_names(bandit):
    page, _ = everything_in(bandit / "models" / "wsls.html")
    listed = [row.td.get_text() for row in page.tbody("tr")]
    assert sorted(listed) == sorted(IDS)
    page, _ = everything_in(bandit / "participants" / "007.html")
    assert not re.findall(r"\w+_\w+|gamma|\btau\b", page.main.get_text())


def test_report_rebuilds_the_same_pages_from_saved_results(cues, command, tmp_path):
    cuebandit.load(cues).save(tmp_path / "again", report=False)
    assert not (tmp_path / "again" / "index.html").exists()
    assert command("report", "again").returncode == 0
    for page in cues.rglob("*.html"):
        assert (tmp_path / "again" / page.relative_to(cues)).read_bytes() == page.read_bytes()


def test_saved_tables_and_draws_come_back_unchanged(cohort_result, tmp_path):
    loaded = cuebandit.load(cohort_result.save(tmp_path / "out", report=False))
    assert list(loaded.tables) == list(cohort_result.tables)
    for name, table in cohort_result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table.reset_index(drop=True))
    for name, tree in cohort_result.posterior.items():
        assert loaded.posterior[name].equals(tree)


def test_figures_and_methods_are_files_and_python_objects(bandit):
    result = cuebandit.load(bandit)
    saved = {path.name for path in (bandit / "figures").iterdir()}
    assert saved == {f"{name}.{kind}" for name in result.figures() for kind in ("svg", "pdf")}
    for figure in (
        result.figure("choices", participant="007"),
        result.figure("densities", model="wsls"),
    ):
        figure.savefig(file := io.BytesIO(), format="pdf")
        assert file.getvalue().startswith(b"%PDF")
    methods = (bandit / "methods.txt").read_text(encoding="utf-8")
    assert "Uniform(0.5, 1)" in methods
    assert f"PyMC {result.run['versions']['pymc']}" in methods
    assert "7 people made" in methods
    assert "P(stay) = gamma after a win" in methods
    entries = re.findall(r"@\w+\{(\w+),", (bandit / "references.bib").read_text(encoding="utf-8"))
    assert entries == ["abrilpla2023", "lee2011", "martin2026", "rigoux2014", "stephan2009"]
    assert "&lt;b&gt;x" in result._repr_html_()


def test_simulated_data_are_called_so_on_every_page_and_figure(tmp_path):
    result = cuebandit.fit_human(played("wsls", 1), models="wsls", method="exact")
    folder = result.save(tmp_path / "out")
    for path in [*folder.rglob("*.html"), *folder.rglob("*.svg")]:
        assert "simulated data" in path.read_text(encoding="utf-8").casefold()
    _, text = everything_in(folder / "participants" / "simulated-1.html")
    assert "There is no advice: " in text


def test_the_optimal_run_has_a_dashboard_and_no_participant_pages(tmp_path):
    result = cuebandit.fit_optimal(100, models="tau_switch", method="exact", horizons=[8])
    _, text = everything_in(result.save(tmp_path / "out") / "index.html")
    assert "Table 1 of Lee et al. (2011)" in text
    assert not (tmp_path / "out" / "participants").exists()
