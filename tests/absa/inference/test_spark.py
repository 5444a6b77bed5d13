import json
import os
import pickle
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.dataset
import pytest

import absa

TEXTS = ["The fan is awful. The lid is great.", "", "\U0001f600 A [SEP] weak hinge.", "Die Batterie ist leider sehr schnell leer."]  # fmt: skip


@pytest.mark.parametrize("full_precision", [False, True])
def test_a_loaded_model_travels_without_its_files(exported, tmp_path, full_precision):
    model = absa.load(folder := shutil.copytree(exported, tmp_path / "model"), full_precision=full_precision)
    sent = pickle.dumps(model)
    shutil.rmtree(folder)
    assert pickle.loads(sent).predict(TEXTS) == model.predict(TEXTS)


@pytest.fixture
def spark(tmp_path, monkeypatch):
    """Two executor processes, whose Python can import no torch."""
    if not shutil.which("java"):
        pytest.skip("needs Java")
    from pyspark.sql import SparkSession

    (blocked := tmp_path / "blocked").mkdir()
    (blocked / "torch.py").write_text("raise ImportError('A worker has no torch')")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_WORKER_DIR", str(tmp_path / "work"))
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {f"spark.{part}.extraJavaOptions": quick for part in ("driver", "executor")}
    settings |= {"spark.executorEnv.PYTHONPATH": str(blocked), "spark.ui.enabled": "false"}
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def test_spark_gives_the_answers_of_predict_though_an_executor_is_killed(spark, tmp_path):
    from pyspark.sql import functions

    rows = [(at, "AB"[at % 2], f"{TEXTS[at % 4]} {at}" if at % 4 != 1 else None) for at in range(40)]
    reviews = spark.createDataFrame(rows, "id int, shop string, `the.review` string").repartition(4)
    answered, stalled = absa.predict_spark(reviews, text_column="the.review"), tmp_path / "stalled"

    @functions.udf("int")
    def after(number, _):
        """One task that has begun to answer stalls, and names its executor."""
        if number == 30 and not stalled.exists():
            stalled.with_suffix(".part").write_text(os.popen(f"ps -o ppid= -p {os.getppid()}").read())
            stalled.with_suffix(".part").rename(stalled)
            time.sleep(600)
        return number

    writer = answered.withColumn("id", after("id", "language")).write.partitionBy("shop")
    with ThreadPoolExecutor(1) as threads:
        job = threads.submit(writer.parquet, str(out := tmp_path / "answers"))
        while not stalled.exists() and not job.done():
            time.sleep(0.1)
        if not job.done():
            os.kill(int(stalled.read_text()), signal.SIGKILL)
        job.result()
    assert stalled.exists()

    given = [{"id": at, "shop": shop, "text": text or ""} for at, shop, text in rows]
    absa.predict("starter", given, out=tmp_path / "answers.jsonl")
    expected = [*map(json.loads, (tmp_path / "answers.jsonl").read_bytes().splitlines())]
    written = pyarrow.dataset.dataset(out).to_table().sort_by("id").to_pylist()
    names = ("id", "aspects", "opinions", "language", "unsupported_language")
    assert [[row[name] for name in names] for row in written] == [[*map(row.get, names)] for row in expected]
    tables = [absa.report(one, by="shop", synonyms=False).counts for one in (out, expected)]
    assert len(tables[0]) and tables[0].equals(tables[1])
    with pytest.raises(absa.InputError, match="has a column 'aspects' already"):
        absa.predict_spark(answered, text_column="the.review")
