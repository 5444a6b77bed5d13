"""What DATA may be: a file in any of our formats, or the name of a data set."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from absa.data import huliu
from absa.data.formats import read_file
from absa.data.records import CONFLICT, Review, require_labels
from absa.data.splitting import hold_out
from kgembed import InputError, resources, store, textfiles

log = logging.getLogger(__name__)

DEFAULT = "huliu"
NAMES = ("huliu", "huliu-train", "huliu-test")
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
_HULIU_LICENCE = "Product reviews labelled by Minqing Hu, Xiaowen Ding and Bing Liu: CC BY 4.0"
_HULIU_TEST_SHARE = 0.15


@dataclass(frozen=True)
class Dataset:
    """Known by its hashes before it is parsed, so that finished work is found at once."""

    name: str
    inputs: Sequence[store.Input]
    read: Callable[[], list[Review]]
    licences: Sequence[str] = ()


def open_dataset(data: store.PathLike, role: str = "data") -> Dataset:
    path = Path(data)
    if data in NAMES and not path.is_file():
        return _huliu(str(data), role)
    if data != "-" and not path.exists():
        raise InputError(f"{data} is neither a file nor a data set. The data sets are: {', '.join(NAMES)}.")
    file = textfiles.TextFile.read(data)
    # "train" alone would not tell restaurant14/train.xml from laptop14/train.xml.
    name = path.absolute().parent.name if path.stem.lower() == "train" else Path(file.name).stem
    return Dataset(name, [file.as_input(role)], lambda: read_file(file))


def read_examples(datasets: Sequence[Dataset]) -> list[Review]:
    """The reviews that have a labelled aspect in their text. What is left out is said."""
    examples = []
    for dataset in datasets:
        reviews = dataset.read()
        require_labels(reviews)
        usable = [review for review in reviews if any(aspect.is_example for aspect in review.aspects or ())]
        name = dataset.inputs[0].name
        if not usable:
            raise InputError(
                f"{name} has no labelled aspects. Each needs a term from its text, and a polarity."
            )
        left_out = Counter(
            "labelled conflict" if aspect.polarity == CONFLICT else "whose term is not in the text"
            for review in reviews
            for aspect in review.aspects or ()
            if not aspect.is_example
        )
        if left_out:
            counts = " and ".join(f"{count:,} {reason}" for reason, count in left_out.items())
            log.warning("%s: aspects left out: %s.", name, counts)
        examples += usable
    return examples


def _huliu(name: str, role: str) -> Dataset:
    files = [
        textfiles.TextFile(file, content)
        for corpus, products in HULIU_CORPORA.items()
        for file, content in resources.read_corpus(
            corpus, [f"{product}.txt" for product in products], "absa setup"
        ).items()
    ]

    def read() -> list[Review]:
        reviews = [review for file in files for review in huliu.read(file)]
        train, test = hold_out(reviews, _HULIU_TEST_SHARE, seed="huliu")
        return {"huliu": reviews, "huliu-train": train, "huliu-test": test}[name]

    content = store.hash_json([name, [file.as_input(role).sha256 for file in files]])
    return Dataset(name, [store.Input(role, name, content)], read, [_HULIU_LICENCE])
