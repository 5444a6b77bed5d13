"""The starter beside SetFit's ABSA on each REVIEWS file, in one run. Needs `pip install '.[benchmarks]'`.

SetFit gets the starter's encoder, cut to as many layers, and is trained on MAMS. Loading is not timed.
"""

import tempfile
import time
from collections.abc import Callable

import click
import inputs
from datasets import Dataset
from measure import print_row
from setfit import AbsaModel, AbsaTrainer, TrainingArguments
from transformers import AutoModel, AutoTokenizer

import absa
from absa.datasets import open_dataset
from absa.evaluation.scoring import span_scores
from absa.formats.given import from_record
from absa.records import Review
from absa.training import starter

Predict = Callable[[list[str]], list[dict]]


def train_setfit(folder: str, sentences: int, steps: int) -> Predict:
    config = starter.open_model("starter").config
    AutoModel.from_pretrained(config["encoder"], num_hidden_layers=config["layers"]).save_pretrained(folder)
    AutoTokenizer.from_pretrained(config["encoder"]).save_pretrained(folder)
    model = AbsaModel.from_pretrained(folder, folder, spacy_model="en_core_web_sm")
    rows = [
        {
            "text": review.text,
            "span": aspect.term,
            "label": aspect.polarity,
            "ordinal": review.text.count(aspect.term, 0, aspect.start),
        }
        for review in open_dataset("mams-train").read()[:sentences]
        for aspect in review.aspects
    ]
    arguments = TrainingArguments(folder, max_steps=steps, save_strategy="no", report_to="none")
    AbsaTrainer(model, arguments, train_dataset=Dataset.from_list(rows)).train()
    return lambda texts: [
        {"text": text, "aspects": [{"term": span["span"], "polarity": span["polarity"]} for span in spans]}
        for text, spans in zip(texts, model.predict(texts), strict=True)
    ]


def end_to_end_f1(predict: Predict, gold: list[Review]) -> float:
    answers = predict([review.text for review in gold])
    return span_scores(gold, [from_record(answer, "") for answer in answers])["end_to_end_f1"]


@click.command(help=__doc__)
@click.argument("reviews", nargs=-1, required=True)
@click.option("--count", default=300, show_default=True, help="Reviews of each file.")
@click.option("--sentences", default=300, show_default=True, help="That SetFit is trained on.")
@click.option("--steps", default=50, show_default=True, help="For each of SetFit's two encoders.")
def main(reviews: tuple[str, ...], count: int, sentences: int, steps: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tools = {"SetFit": train_setfit(folder, sentences, steps), "starter": absa.load("starter").predict}
    gold = open_dataset("restaurant14-test").read()
    print_row("Tool", "End-to-end F1 on Restaurant14", *(f"Reviews/s on {file}" for file in reviews))
    for name, predict in tools.items():
        quality, rates = end_to_end_f1(predict, gold), []  # which also warms it up
        for file in reviews:
            texts = inputs.read_texts(file)[:count]
            started = time.monotonic()
            predict(texts)
            rates.append(f"{len(texts) / (time.monotonic() - started):.1f}")
        print_row(name, f"{quality:.3f}", *rates)


if __name__ == "__main__":
    main()
