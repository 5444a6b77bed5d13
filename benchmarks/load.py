"""Many clients against `absa serve`: errors, mixed-up answers, memory, and a flood past its queue."""

import http.client
import json
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import click
import inputs
from measure import post, print_row, served

FLOOD_BYTES = 40_000  # the limit of a body; the queue holds four


def peak_megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000


@click.command(help=__doc__)
@click.argument("reviews")
@click.option("--model", default="starter", show_default=True)
@click.option("--clients", default=64, show_default=True)
@click.option("--seconds", default=60, show_default=True)
def main(reviews: str, model: str, clients: int, seconds: int) -> None:
    texts = inputs.read_texts(reviews)[:400]
    with served(model, "--max-body", FLOOD_BYTES) as (port, pid):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        alone = [post(connection, [text])[1][0] for text in texts]
        before, end = peak_megabytes(pid), time.monotonic() + seconds

        def ask(client: int) -> list[tuple[str, float]]:
            connection, outcomes = http.client.HTTPConnection("127.0.0.1", port), []
            for turn in count(client, clients):
                if (started := time.monotonic()) > end:
                    break
                record = {"id": turn, "text": texts[turn % len(texts)]}
                status, answer = post(connection, [record])
                is_right = answer == [record | alone[turn % len(texts)]]
                outcome = "right" if is_right else "mixed up" if status == 200 else "error"
                outcomes.append((outcome, time.monotonic() - started))
            return outcomes

        def flood(client: int) -> int:
            size = len(json.dumps(texts[client % len(texts)])) + 2
            body = [texts[client % len(texts)]] * (FLOOD_BYTES // 2 // size)
            return post(http.client.HTTPConnection("127.0.0.1", port), body)[0]

        with ThreadPoolExecutor(clients) as threads:
            outcomes = [outcome for own in threads.map(ask, range(clients)) for outcome in own]
            after, statuses = peak_megabytes(pid), Counter(threads.map(flood, range(clients)))
    counts = Counter(outcome for outcome, _ in outcomes)
    median = statistics.median(wait for _, wait in outcomes)
    print_row("Right", "Mixed up", "Errors", "Median ms", "Peak MB before", "after")
    print_row(counts["right"], counts["mixed up"], counts["error"], f"{1000 * median:.0f}", before, after)
    print("Statuses of the flood:", dict(statuses))


if __name__ == "__main__":
    main()
