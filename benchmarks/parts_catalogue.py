"""Whether a catalogue of parts helps to find aspects in a domain that has no labels.

A model is trained on one of SemEval-2014's domains, and its extraction F1 is taken on the other's test file.
The graph is `parts_catalogue.toml`, which covers both. The word list marks each run of the catalogue's words.
"""

import tempfile
import tomllib
from itertools import groupby, permutations
from pathlib import Path

import click
from measure import print_row, spread

import absa
import kgembed
from absa.datasets import open_dataset
from absa.text.words import find_words
from absa.training.metrics import f1

DOMAINS = ("restaurant14", "laptop14")


def catalogue_triples() -> str:
    triples = []
    for product, groups in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        for group, words in groups.items():
            triples += [(group, "part_of", product), *((word, "part_of", group) for word in words.split())]
            triples += [(word, "kind_of", "catalogue entry") for word in [group, *words.split()]]
    return "".join("\t".join(row) + "\n" for row in [("head", "relation", "tail"), *dict.fromkeys(triples)])


def word_list_f1(kge: Path, data: str) -> float:
    vocabulary, found, gold = kgembed.load(kge).word_table().vocabulary, set(), set()
    for number, review in enumerate(open_dataset(data).read()):
        gold |= {(number, *aspect.span) for aspect in review.aspects if aspect.span}
        words = [
            (vocabulary.row(review.text[start:end]) is not None, start, end)
            for start, end in find_words(review.text).tolist()
        ]
        runs = (list(run) for is_listed, run in groupby(words, lambda word: word[0]) if is_listed)
        found |= {(number, run[0][1], run[-1][2]) for run in runs}
    return f1(len(found & gold), len(found), len(gold))


@click.command(help=__doc__)
@click.option("--seeds", default="14,15,16", show_default=True)
@click.option("--fraction", default=0.2, show_default=True, help="The share of the training sentences.")
def main(seeds: str, fraction: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "catalogue.tsv")).write_text(catalogue_triples())
        kge = kgembed.train(file, dim=64, out=Path(folder, "kge"))

        def extraction_f1(source: str, target: str, **options: object) -> float:
            shared = {"fraction": fraction, "epochs": 3, "onnx": False, "force": True}
            model = absa.fit(f"{source}-train", out=Path(folder, "model"), **shared, **options)
            return absa.evaluate(model, f"{target}-test")["extraction_f1"]

        print_row("Trained on", "Tested on", "No graph", "Catalogue as a graph", "Catalogue as a word list")
        for pair in permutations(DOMAINS):
            scores = (
                spread([extraction_f1(*pair, seed=int(seed), **options) for seed in seeds.split(",")])
                for options in ({"views": "context"}, {"views": "context,knowledge", "kge": kge})
            )
            print_row(*pair, *scores, f"{word_list_f1(kge, f'{pair[1]}-test'):.3f}")


if __name__ == "__main__":
    main()
