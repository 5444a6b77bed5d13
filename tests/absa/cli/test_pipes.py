"""Commands that fail halfway, and commands that would harm their own input."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import absa
from absa import InputError

REVIEWS = "The lid is great.\n" * 20 + "The fan is awful.\n" * 20


def test_a_prediction_that_fails_halfway_makes_no_page(exported, write, shell, tmp_path):
    lines = [json.dumps({"text": "The lid is great."})] * 300 + [
        "{",
        json.dumps({"text": "The fan is awful."}),
    ]
    write("in.jsonl", "\n".join(lines))
    done = shell(
        f"set +o pipefail; cat in.jsonl | absa predict {exported} - --strict | absa report --out r.html"
    )
    assert done.returncode and "cut off" in done.stderr and not (tmp_path / "r.html").exists()


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_predictions_of_a_run_that_was_stopped_are_refused(name, exported, write, tmp_path, interrupt_after):
    out = tmp_path / name
    interrupt_after(200)
    with pytest.raises(KeyboardInterrupt):
        absa.predict(exported, write("in.txt", REVIEWS * 9), out=out)
    with pytest.raises(InputError, match="cut off"):
        absa.report(out, out=tmp_path / "r.html")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_skipped_rows_are_counted_on_the_page(name, exported, write, tmp_path, browser_page):
    rows = ["text,shop", *["The fan is awful. The lid is great.,A"] * 9, "a,b,c", "Wow.,A", "a,b,c"]
    absa.predict(exported, write("in.csv", "\n".join(rows)), out=tmp_path / name)
    with browser_page(absa.report(tmp_path / name, out=tmp_path / "r.html").as_uri()) as page:
        assert "were skipped: 2." in page.inner_text("#scope")


@pytest.mark.parametrize("command", ["predict {model}", "report"])
def test_the_file_on_standard_input_is_never_the_output(command, exported, write, shell):
    path = write("in.csv", content := "text,aspect,polarity\nThe lid is great.,lid,positive\n")
    done = shell(f"absa {command.format(model=exported)} --out in.csv --force < in.csv")
    assert done.returncode and "is the input" in done.stderr and path.read_text() == content


def test_a_private_output_stays_private(exported, write):
    for out in (predicted := write("out.jsonl", ""), page := write("r.html", "")):
        out.chmod(0o600)
    absa.predict(exported, write("in.txt", REVIEWS), out=predicted, force=True)
    absa.report(predicted, out=page, force=True)
    assert [(out.stat().st_mode & 0o777, "fan" in out.read_text("utf-8")) for out in (predicted, page)] == [(0o600, True)] * 2  # fmt: skip


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absa fit nowhere.csv --kge -", "nowhere.csv"),
        ("absa fit {data} --kge - --fusion summ", "Unknown fusion"),
        ("absa fit {data} --kge - --encoder ./nowhere", "no such folder"),
        ("absa evaluate - nowhere.csv", "nowhere.csv"),
        ("absa predict - nowhere.csv", "nowhere.csv"),
        ("absa report --terms nowhere.csv", "nowhere.csv"),
        ("kgembed train - --preset fastt", "Unknown preset"),
        ("kgembed export - --format tvs", "Unknown format"),
    ],
)
def test_a_mistake_does_not_wait_for_the_stage_before(line, message, labelled, tmp_path):
    program, *arguments = line.format(data=labelled[1]).split()
    command, pipe = [Path(sys.executable).with_name(program), *arguments], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stderr=pipe, text=True) as process:
        assert process.wait(60) == 1 and message in process.stderr.read()  # its input is still open
