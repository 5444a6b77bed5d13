"""A graph's lead over its controls on the test sentences where a word list has nothing to say.

Those are the sentences with no word in VADER's lexicon or in the opinion lexicon. FOLDER is one that
`absa compare` has finished, and KGE its vectors. The data sets' sentences are scored as one set.
"""

from collections import defaultdict
from pathlib import Path

import click
from measure import print_row, spread

import kgembed
from absa.evaluation.comparison import cells, intervals, plans
from absa.text.words import find_words, spell
from kgembed.common import store


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("kge")
def main(folder: Path, kge: str) -> None:
    opinions = kgembed.Opinions(store.open_artifact(kge))
    columns = [opinions.lexicons.index(name) for name in ("vader", "opinion_lexicon")]
    is_listed = opinions.scores[:, columns].any(axis=1)

    def has_listed_word(text: str) -> bool:
        rows = map(opinions.vocabulary.row, spell(text, find_words(text)))
        return any(row is not None and is_listed[row] for row in rows)

    kept = defaultdict(lambda: defaultdict(list))  # by control and seed
    for row in plans.Plan.load(folder).rows:
        for cell in row.cells:
            predictions = cells.Result.load(cells.find(cell, folder)).predictions
            own = kept[row.control][cell.settings.training.seed]
            own += [one for one in predictions if not has_listed_word(one.text)]

    scores = {
        control: [intervals.resampled_scores(predictions)["macro_f1"] for predictions in seeds.values()]
        for control, seeds in kept.items()
    }
    click.echo(f"{len(next(iter(kept[None].values())))} aspects")
    print_row("Knowledge", "Macro-F1", "The graph's lead [95%]")
    for control, own in scores.items():
        lead = "{:+.1%} [{:+.1%}, {:+.1%}]".format(*intervals.difference(scores[None], own))
        print_row(control or "graph", spread([100 * one[0] for one in own], 1), lead if control else "")


if __name__ == "__main__":
    main()
