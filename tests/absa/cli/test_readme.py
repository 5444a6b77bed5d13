import re
import shlex
from pathlib import Path

import uvicorn
from click.testing import CliRunner

from absa.cli import cli as absa_cli
from absa.datasets import open_dataset
from absa.models import hub
from absa.training import exporting, starter
from kgembed.cli import cli as kgembed_cli
from kgembed.sources import triples, wordnet

ROOT = Path(__file__).parents[3]


def as_xml(reviews):
    def sentence(review):
        terms = (
            f'<aspectTerm term="{a.term}" polarity="{a.polarity}" from="{a.start}" to="{a.end}"/>'
            for a in review.aspects
        )
        return f"<sentence><text>{review.text}</text>{''.join(terms)}</sentence>"

    return f"<sentences>{''.join(map(sentence, reviews))}</sentences>"


def test_the_readmes_commands_run(exported, labelled, tiny_bert, word_graph, write, tmp_path, monkeypatch):
    """As written. Tiny ones stand in for WordNet, the encoder and the starter, and nothing is exported or served."""
    lexicon = write("wordnet.tsv", word_graph.read_text() + "great\tvader\tsentiment:positive\n")
    encoder, served = hub.find_encoder(str(tiny_bert)), []
    monkeypatch.setattr(
        wordnet, "source", lambda has_sentiment: triples.source(lexicon if has_sentiment else word_graph)
    )
    monkeypatch.setattr(hub, "find_encoder", lambda name: encoder)
    monkeypatch.setattr(exporting, "export", lambda *_, **__: {})
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: served.append(server))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(starter.SHIPPED, starter.NAME, exported)
    reviews = open_dataset(labelled[1]).read()
    write("train.xml", as_xml(reviews[:30]))
    write("test.xml", as_xml(reviews[30:]))
    write("triples.tsv", word_graph.read_text())
    write("reviews.csv", "product,date,stars,review\nX1,2024-03-31,1,The fan is awful.\n")
    write("labelled.csv", "text,aspect,polarity\nA weak fan.,fan,negative\nA great lid.,lid,positive\n")

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    lines = re.findall(r"(?m)^(?:absa|kgembed) .*", "".join(blocks))
    for line in lines:
        output = b""
        for stage in line.partition(" > ")[0].split(" | "):
            program, *arguments = shlex.split(stage, comments=True)
            arguments += ["--port", "0"] if arguments[0] == "serve" else []
            result = CliRunner().invoke(
                {"absa": absa_cli, "kgembed": kgembed_cli}[program], arguments, output
            )
            assert result.exit_code == 0, (stage, result.stderr, result.exception)
            output = result.stdout_bytes
    assert served and b"Against the lexicons" in output and (tmp_path / "report.html").exists()
