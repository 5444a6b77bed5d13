import csv
import html
import pickle
from pathlib import Path

import pytest

import absa
from absa.formats.readers import stream_file
from absa.reporting import page as pages, quotes, spools


def said(text, phrase, polarity, topic, aspect=None, **fields):
    opinion = {"phrase": phrase, "polarity": polarity, "topic": topic, "aspect": aspect}
    return {"text": text, "aspects": [], "opinions": [opinion], **fields}


def review(at):
    """Complaints about fit rise in October. Pants begin in March."""
    month = 1 + at % 12
    fields = {
        "Class": "Pants" if at % 5 == 0 and month > 2 else "Long-sleeved knitwear",
        "day": f"2024-{month:02}-15",
    }
    if at // 12 % 10 < (7 if month > 9 else 1):
        return said(f"Number {at} runs small.", "runs small", "neg", "fit", Stars=1 + at % 2, **fields)
    if at % 7 == 0:
        return said(f"Number {at}: sent it back.", "sent it back", "neg", "overall", Stars=3, **fields)
    return said(
        f"Number {at} has a great fit.", "great", "pos", "fit", "fit", Stars=5 - at // 12 % 2, **fields
    )


RECORDS = [
    *map(review, range(720)),
    said('\U0001f600 See <a href="http://x.example/a">my lid</a>, it&amp;#39;s<br />fine. \U0001f600 The zip &amp; hem, <b>so loud</b>, mail bo&#64;shop.example', "so loud", "neg", "sound", "zip", Class="Hats", day="", Stars=2),
    {"text": "null", "aspects": [], "Class": "Hats"},
]  # fmt: skip
OPTIONS = {"by": ["Class", "Stars"], "date": "day", "rating": "Stars"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return absa.report(RECORDS, out=tmp_path_factory.mktemp("page") / "report.html", **OPTIONS).as_uri()


def test_the_page_says_what_to_fix_what_it_costs_and_what_changed(browser_page, url):
    with browser_page(url) as page:
        summary = page.inner_text("#summary")
        assert (
            "Most complaints are about fit (25%) and sound (<1%). On fit, they say “runs small”." in summary
        )
        assert "Complaints about fit rose from 10% of reviews to 70% since Oct 2024." in summary
        fit, sound = page.locator("#complaining li").all_inner_texts()
        assert (
            "180 reviews" in fit
            and "stars each" in fit
            and "runs small\xa0180" in fit
            and "no estimate" in sound
        )
        assert "Outside the ranking: overall" in page.inner_text("#complaining")
        assert "association" in page.inner_text("#complaining") and "sarcasm" in page.inner_text("footer")
        assert page.locator("#by-1 td:first-child").all_inner_texts() == ["1", "2", "3", "4", "5"]

        page.click("#complaining .link:text-is('fit')")
        assert "rose from 10%" in page.inner_text("#trend") and page.locator("svg .interval").count() == 12
        assert page.locator("svg").bounding_box()["y"] < 500
        # The first nine months lie at 10%, and the last three at 70%, of an axis that ends at 100%.
        heights = page.eval_on_selector_all("circle", "all => all.map(one => one.cy.baseVal.value)")
        assert heights == pytest.approx([112.5] * 9 + [37.5] * 3)
        numbers = [int(text.split()[1]) for text in page.locator("#quotes q").all_inner_texts()]
        assert max(numbers) > 360 and numbers != sorted(numbers)


def test_the_address_holds_the_view(browser_page, url):
    with browser_page(url) as page:
        assert "from Jan 2024 to Dec 2024. Rows without text are left out: 1." in page.inner_text("#scope")
        page.get_by_label("Class").select_option(label="Pants")
        assert page.inner_text("#scope").startswith("120 reviews, from Mar 2024 to Dec 2024. Click")
        page.click("#complaining .link:text-is('fit')")
        page.press("#tab-0", "Enter")
        assert page.evaluate("document.activeElement.id") == "tab-0"
        shown = page.inner_text("body")
        page.reload()
        assert page.inner_text("body") == shown and "has a great fit" in shown
        page.go_back()
        assert page.inner_text("#total") == "120"
        page.goto("about:blank")
        page.go_back()
        assert (page.inner_text("#total"), page.locator("option:checked").first.inner_text()) == (
            "120",
            "Pants",
        )


def test_quotes_keep_their_polarity_their_focus_and_their_count_in_print(browser_page, url):
    with browser_page(f"{url}#topic=fit") as page:
        page.click("#by-0 .link:text-is('Pants')")
        assert page.inner_text("[aria-pressed=true]").startswith("Complaints")
        left = int(page.inner_text("#tab-2")[12:-1]) - 8
        page.emulate_media(media="print")
        assert f"{left} more are left out." in page.inner_text(
            "#quoted"
        ) and "What to fix" not in page.inner_text("body")
        page.emulate_media(media="screen")
        page.press("#quoted .more", "Enter")
        assert page.evaluate("[...byId('quotes').children].indexOf(document.activeElement)") == 8
        page.keyboard.press("Escape")
        assert page.inner_text("#total") == "120"


@pytest.mark.parametrize("view", ["", "#topic=fit"])
def test_a_phone_shows_everything_with_no_sideways_scrolling(browser_page, url, view):
    with browser_page(url + view) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.eval_on_selector_all("details", "all => all.forEach(one => (one.open = true))")
        edges = page.eval_on_selector_all(
            "body *", "all => all.map(one => one.getBoundingClientRect().right)"
        )
        assert max(edges) <= 390 and page.locator("svg text:text('Dec 2024')").first.is_visible()


def test_a_marked_quote_is_saved_honoured_and_fit_to_learn_from(browser_page, url, tmp_path):
    with browser_page(f"{url}#topic=sound") as page:
        assert page.inner_text("#quotes q") == "\U0001f600 The zip & hem, so loud , mail [e-mail]"
        assert page.inner_text("#quotes small").startswith("Review 721 · Class: Hats · Stars: 2")
        page.click("text=Wrong?")
        page.get_by_label("Polarity").select_option(label="praise")
        page.get_by_label("Topic").select_option("fit")
        page.reload()
        with page.expect_download() as download:
            page.click("text=Save corrections")
        download.value.save_as(marks := tmp_path / download.value.suggested_filename)
    (labelled,) = stream_file(marks)
    assert [(one.phrase, one.aspect.term, one.polarity, one.topic) for one in labelled.opinions] == [("so loud", "zip", "positive", "fit")]  # fmt: skip
    before, after = (
        absa.report(RECORDS[::-1], corrections=own).counts.set_index("topic") for own in ((), marks)
    )
    assert "sound" not in after.index and after.loc["fit", "praising"] == before.loc["fit", "praising"] + 1


def test_a_quote_names_the_spreadsheets_row_and_the_file(browser_page, exported, tmp_path):
    with (path := tmp_path / "my reviews.csv").open("w", newline="") as file:
        rows = [
            ["Export"],
            [],
            ["shop", "review"],
            ["A", "The lid\nis great."],
            ["", ""],
            ["B", "The fan is awful."],
        ]
        csv.writer(file).writerows(rows)
    with browser_page(
        absa.report(path, model=exported, out=tmp_path / "r.html").as_uri() + "#topic=fan"
    ) as page:
        assert page.inner_text("#quotes small").startswith("Row 6 of my reviews.csv ")


def test_a_rare_topic_shows_markup_stays_text_and_many_quotes_are_sampled(
    browser_page, tmp_path, monkeypatch
):
    for module, name, value in ((quotes, "MOST", 25), (pages, "_MOST_GROUPS", 3), (pages, "_MOST_TOPICS", 1)):
        monkeypatch.setattr(module, name, value)
    markup = "</script><img src=x onerror=alert(1)><!--{{7*7}}\ud83d"
    records = [said(html.escape(markup), "onerror", "neg", markup, id=markup, **{markup: f"{markup}{at // 2}" if at < 4 else "big"}) for at in range(40)]  # fmt: skip
    records += [said("Bad zip", "Bad", "neg", "zips", "zip", **{markup: "rare"})]
    with browser_page(
        absa.report(records, out=tmp_path / "r.html", by=markup, title=markup).as_uri()
    ) as page:
        page.click("#by-0 .link:text-is('(all others)')")
        assert "(rarer topics) (zip), 1 review" in page.inner_text("#complaining")
        page.go_back()
        page.click("#complaining .link")
        assert page.locator("img").count() == 0 and page.inner_text("q >> nth=0").startswith(markup[:-1])
        assert "a sample: 24 of these 40" in page.inner_text("#quoted")


def test_many_blocks_on_disk_give_what_one_in_memory_gives(browser_page, url, tmp_path, monkeypatch):
    whole = absa.report(RECORDS, **OPTIONS)
    monkeypatch.setattr(spools, "_BLOCK", 250)
    monkeypatch.setattr(spools, "_IN_MEMORY", 100)
    parted = absa.report(RECORDS, out=tmp_path / "r.html", **OPTIONS)
    assert parted.counts.equals(whole.counts) and parted.reasons.equals(whole.reasons)
    with browser_page(url) as one, browser_page(parted.as_uri()) as other:
        assert one.text_content("main") == other.text_content("main")


def test_reviews_without_any_opinion_still_make_a_page(browser_page, tmp_path):
    records = [{"text": "Wow.", "aspects": [], "Class": "A", "Stars": 5, "day": ""}]
    with browser_page(
        absa.report(records, out=tmp_path / "r.html", csv=tmp_path / "r.csv", **OPTIONS).as_uri()
    ) as page:
        assert page.inner_text("#total") == "1" and "None in these reviews" in page.inner_text("#praising")


def test_a_report_shows_itself_in_a_notebook(browser_page, tmp_path):
    made = absa.report(RECORDS, out=tmp_path / "r.html", by="Class")
    assert pickle.loads(pickle.dumps(made)) == made == tmp_path / "r.html" and type(made.parent) is type(
        Path()
    )
    (notebook := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{made._repr_html_()}", "utf-8")
    with browser_page(notebook.as_uri()) as page:
        frame = page.frame_locator("iframe")
        frame.locator("#complaining .link >> text=runs small").click()
        assert frame.locator("#topic").inner_text() == "fit: runs small"
        frame.locator("#back").click()
        assert frame.locator("#total").inner_text() == "721"
