"""What DATA may be: a file in any of our formats, or the name of a data set."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from absa.datasets import dmaste, published, written_sentences
from absa.datasets.splitting import hold_out
from absa.formats import huliu
from absa.formats.readers import Data, read_file, stream_data
from absa.formats.reading import Reading
from absa.records import CONFLICT, Review, require_labels, sentence_key, with_aspects
from kgembed.common import InputError, resources, store, textfiles
from kgembed.common.store import is_path

log = logging.getLogger(__name__)

DEFAULT = "huliu"
_HULIU = ("huliu", "huliu-train", "huliu-test", "huliu-completed")
_WRITTEN, _IN_MEMORY = ("written", "written-languages"), "frame"
NAMES = (*_HULIU, *_WRITTEN, *(name for name in published.FILES if not name.startswith("huliu")))
HULIU_CORPORA = {
    "product_reviews_1": (
        "Apex_AD2600_Progressive_scan_DVD player",
        "Canon_G3",
        "Creative_Labs_Nomad_Jukebox_Zen_Xtra_40GB",
        "Nikon_coolpix_4300",
        "Nokia_6610",
    ),
    "product_reviews_2": (
        "Canon_PowerShot_SD500",
        "Canon_S100",
        "Diaper_Champ",
        "Hitachi_router",
        "Linksys_Router",
        "MicroMP3",
        "Nokia_6600",
        "ipod",
        "norton",
    ),
}
CORPORA = (resources.WORDNET, *resources.SENTIMENT_LEXICONS, *HULIU_CORPORA)  # all of NLTK's that are used
_HULIU_TEST_SHARE = 0.15


@dataclass(frozen=True)
class Dataset:
    """Known by its hashes before it is parsed, so that finished work is found at once."""

    name: str
    inputs: Sequence[store.Input]
    read: Callable[[], list[Review]]
    licences: Sequence[str] = ()

    @cached_property
    def sentence_keys(self) -> set[str]:
        return {sentence_key(review.text) for review in self.read()}

    @cached_property
    def examples(self) -> list[Review]:
        """The reviews whose aspects or opinions are given. What is left out is said, once."""
        name, reviews = self.inputs[0].name, self.read()
        require_labels(reviews)
        reviews = [*map(with_aspects, reviews)]
        aspects = [aspect for review in reviews for aspect in review.aspects or ()]
        if not any(aspect.is_example for aspect in aspects) and not any(
            review.opinions for review in reviews
        ):
            raise InputError(
                f"{name} has no labelled aspects. Each needs a term from its text, and a polarity."
            )
        left_out = Counter(
            "labelled conflict" if aspect.polarity == CONFLICT else "whose term is not in the text"
            for aspect in aspects
            if not aspect.is_example
        )
        left_out["whose term is not in the text"] += sum(
            bool(opinion.phrase and not opinion.span)
            for review in reviews
            for opinion in review.opinions or ()
        )
        if left_out := +left_out:
            counts = " and ".join(f"{count:,} {reason}" for reason, count in left_out.items())
            log.warning("%s: aspects left out: %s.", name, counts)
        return [review for review in reviews if review.aspects is not None]


def is_english(data: object) -> bool:
    """Whether that is known without reading it."""
    return isinstance(data, str) and data in NAMES and data != _WRITTEN[1] and not Path(data).is_file()


def open_dataset(
    data: Data | Dataset,
    role: str = "data",
    exhaustive: bool = False,
    reading: Reading | None = None,
) -> Dataset:
    """With `exhaustive`, every record is taken to list all its aspects, and one that lists none has none."""
    dataset = data if isinstance(data, Dataset) else _open(data, role, reading or Reading())
    if not exhaustive:
        return dataset

    def read() -> list[Review]:
        reviews = map(with_aspects, dataset.read())
        return [replace(review, aspects=review.aspects or (), exhaustive=True) for review in reviews]

    inputs = [replace(item, role=f"exhaustive {item.role}") for item in dataset.inputs]
    return replace(dataset, inputs=inputs, read=read)


def without(dataset: Dataset, excluded: Sequence[Dataset]) -> Dataset:
    """Less the sentences that are also in one of the others."""
    if not excluded:
        return dataset

    def read() -> list[Review]:
        keys = {key for other in excluded for key in other.sentence_keys}
        reviews = dataset.read()
        kept = [review for review in reviews if sentence_key(review.text) not in keys]
        log.info("%s: %d records are excluded.", dataset.inputs[0].name, len(reviews) - len(kept))
        return kept

    inputs = [*dataset.inputs, *(item for other in excluded for item in other.inputs)]
    return replace(dataset, inputs=inputs, read=read)


def _open(data: Data, role: str, reading: Reading) -> Dataset:
    if not is_path(data):
        reviews = list(stream_data(data, reading))
        content = store.hash_json([review.to_record() for review in reviews])
        return Dataset(_IN_MEMORY, [store.Input(role, _IN_MEMORY, content)], lambda: reviews)
    path = Path(data)
    if data in _WRITTEN and not path.is_file():
        return _written(str(data), role)
    if data in NAMES and not path.is_file():
        return _huliu(str(data), role) if data in _HULIU else _published(str(data), role)
    if data != "-" and not path.exists():
        raise InputError(f"{data} is neither a file nor a data set. The data sets are: {', '.join(NAMES)}.")
    file = textfiles.TextFile.read(data, reading.encoding, reading.input_format)
    # "train" alone would not tell restaurant14/train.xml from laptop14/train.xml.
    name = path.absolute().parent.name if path.stem.lower() == "train" else Path(file.name).stem
    return Dataset(name, [file.as_input(role)], lambda: read_file(file))


def read_examples(datasets: Sequence[Dataset]) -> list[Review]:
    return [review for dataset in datasets for review in dataset.examples]


def _published(name: str, role: str) -> Dataset:
    source = published.FILES[name]
    file = source.read()
    inputs, topics = [store.Input(role, name, source.sha256)], dmaste.topic_lines(name)
    inputs += [store.Input(role, f"{name}'s topics", store.hash_json(topics))] if topics else []
    return Dataset(
        name.removesuffix("-train"),
        inputs,
        lambda: dmaste.with_topics(read_file(file), topics),
        [source.licence],
    )


def _written(name: str, role: str) -> Dataset:
    files = written_sentences.files(name)
    return Dataset(
        name,
        [store.Input(role, name, store.hash_json([file.as_input(role).sha256 for file in files]))],
        lambda: [review for file in files for review in written_sentences.read(file)],
        ["Model-written and model-labelled sentences of this project: MIT"],
    )


def _huliu_files(corpus: str) -> list[textfiles.TextFile]:
    """`absa setup` installs NLTK's copy, which holds the same files as the published archive."""
    names = [f"{product}.txt" for product in HULIU_CORPORA[corpus]]
    if resources.has_corpus(corpus):
        contents = resources.read_corpus(corpus, names, "absa setup")
    else:
        archive = huliu.unpack(published.FILES[f"huliu-{corpus}"].read())
        contents = {Path(file.name).name: file.content for file in archive}
    return [textfiles.TextFile(name, contents[name]) for name in names]


def _huliu(name: str, role: str) -> Dataset:
    files = [file for corpus in HULIU_CORPORA for file in _huliu_files(corpus)]

    def read() -> list[Review]:
        reviews = [review for file in files for review in huliu.read(file)]
        train, test = hold_out(reviews, _HULIU_TEST_SHARE, seed="huliu")
        if name != "huliu-completed":
            return {"huliu": reviews, "huliu-train": train, "huliu-test": test}[name]

        from absa.datasets.completion import complete

        return complete(train)

    content = store.hash_json([name, [file.as_input(role).sha256 for file in files]])
    licence = published.FILES["huliu-product_reviews_1"].licence
    return Dataset(name, [store.Input(role, name, content)], read, [licence])
