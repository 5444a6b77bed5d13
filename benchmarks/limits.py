"""`predict` beside its limit, the encoder alone in ONNX Runtime; and Spark beside `predict`, on all cores.

Loading and Spark's start are not timed. The reviews must be distinct, since copies are encoded once.
"""

import os
import sys
import time
from collections.abc import Callable

import click
import inputs
from measure import print_row

import absa
from absa.records import Review


def timed(name: str, count: int, work: Callable[[], object]) -> None:
    started = time.monotonic()
    work()
    print_row(name, f"{count / (time.monotonic() - started):.1f}")


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--model", "names", multiple=True, default=["starter"], show_default=True)
@click.option("--spark", "with_spark", is_flag=True, help="Also time the first model on Spark.")
def main(files: tuple[str, ...], names: tuple[str, ...], with_spark: bool) -> None:
    texts = list(dict.fromkeys(text for file in files for text in inputs.read_texts(file)))
    models = {name: absa.load(name, device="cpu") for name in names}
    print_row("Job", "Reviews/s")
    for name, model in models.items():
        timed(f"{name}: predict", len(texts), lambda model=model: model.predict(texts))
    model = models[names[0]]
    features = model.featuriser.for_search([*map(Review, texts)])

    def encode(collate, passages) -> None:
        model.network.run_encoder(collate.sentences(passages))

    timed(f"{names[0]}: the encoder alone", len(texts), lambda: model.network.in_batches(features, encode))
    if with_spark:
        from pyspark.sql import SparkSession

        os.environ["PYSPARK_PYTHON"], cores = sys.executable, os.process_cpu_count()
        builder = SparkSession.builder.master(f"local-cluster[{cores},1,1024]")
        spark = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
        reviews = spark.createDataFrame([(text,) for text in texts], "text string").repartition(cores).cache()
        reviews.count()
        writer = absa.predict_spark(reviews, model).write.format("noop").mode("overwrite")
        for run in ("with the workers' start", "again"):
            timed(f"{names[0]}: Spark, {run}", len(texts), writer.save)
        spark.stop()


if __name__ == "__main__":
    main()
