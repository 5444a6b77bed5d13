"""Adapting a model without undoing it: training with rehearsal, or editing for one-sided corrections."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain

from absa.config.settings import Settings
from absa.features.passages import Features, Passage, Target
from absa.models.network import Network
from absa.models.runtime import Runtime
from absa.models.tagging import NO_LABEL, Span, drop_overlaps
from absa.records import LABELS
from absa.training.corpus import CONTEXT, REHEARSAL, Corpus
from absa.training.editing import edit
from absa.training.loop import train
from absa.training.validation import Evaluation, Examples
from kgembed.common import store

log = logging.getLogger(__name__)

_PROBES = 250  # sentences that are not rehearsed, and show how the answers shifted
_MOST_EDITED = 500  # labels; more are no longer exceptions
_SURE = 0.7


def adapt(
    parent: Network, corpus: Corpus, examples: Examples, valid: Examples, settings: Settings
) -> tuple[Network, store.Json]:
    """The adapted network, and its metrics."""
    network, rng = deepcopy(parent.to(settings.training.device)), random.Random(0)
    written = rng.sample(passages := corpus.unlabelled(REHEARSAL).passages, len(passages))
    marked = {tuple(passage.words) for own in (examples, valid) for passage in own.features.passages}
    context = [
        passage for passage in corpus.unlabelled(CONTEXT).passages if tuple(passage.words) not in marked
    ]

    def with_found(own: Sequence[Passage]) -> list[Passage]:
        return (
            _with_found_aspects(replace(examples.features, passages=list(own)), parent)
            if settings.features.tagger
            else list(own)
        )

    examples = replace(
        examples, features=replace(examples.features, passages=with_found(examples.features.passages))
    )
    if settings.training.rehearsal and (overruled := _overruled_polarity(parent, examples)):
        log.info(
            "Your labels overrule most of the parent's %s answers, so they are learnt as exceptions.",
            overruled,
        )
        metrics: store.Json = {"rounds": edit(network, parent, examples, context, settings.training.seed)}
        metrics |= {"valid": Evaluation(network, valid).scores()} if valid.labels else {}
    else:
        rehearsed = with_found(
            [
                *written[_PROBES:][: settings.training.epochs * settings.training.rehearsal],
                *context[: settings.training.rehearsal],
            ]
        )
        metrics = train(network, replace(examples, rehearsal=rehearsed), valid, settings, parent)
    return network, metrics | {
        "shift": _describe_shift(parent, network, examples, with_found(written[:_PROBES]))
    }


def _overruled_polarity(parent: Runtime, examples: Examples) -> str | None:
    """One of which most sure answers are called wrong. Such labels were picked for being errors."""
    if len(examples.labels) > _MOST_EDITED:
        return None
    answers = [one for one in parent.classify(examples.features) if examples.label(one.target) != NO_LABEL]
    sure = [answer for answer in answers if answer.confidence >= _SURE]
    counted = sure if 2 * len(sure) >= len(answers) else answers
    given = Counter(answer.label for answer in counted)
    wrong = Counter(answer.label for answer in counted if answer.label != examples.label(answer.target))
    overruled = [label for label, count in wrong.most_common() if 2 * count > given[label]]
    # A rare polarity may be so by chance.
    is_main = 2 * sum(map(wrong.__getitem__, overruled)) > wrong.total()
    return LABELS[overruled[0]] if is_main else None


def _with_found_aspects(features: Features, parent: Runtime) -> list[Passage]:
    """Where a passage's aspects are not all marked, those that the parent finds are added, without labels."""
    passages = [passage for passage in features.passages if passage.is_exhaustive]
    partial = [passage for passage in features.passages if not passage.is_exhaustive]
    examined = parent.examine(replace(features, passages=partial))
    for passage, spans in chain.from_iterable(proposals for _, proposals in examined):
        marked = [Span(1, target.first_word, target.last_word) for target in passage.targets]
        likely = [span for span in spans if span.probability >= parent.calibration.threshold]
        found = [Target(*span[1:]) for span in drop_overlaps(marked + likely) if span not in marked]
        passages.append(replace(passage, targets=passage.targets + found))
    return passages


def _describe_shift(
    parent: Runtime, adapted: Runtime, examples: Examples, probes: Sequence[Passage]
) -> store.Json:
    """Say, and return, what was learnt and what else changed."""

    def pairs(passages: Sequence[Passage]) -> list[tuple[int, int, int]]:
        """Each aspect's label, and its answers before and after. Both networks batch alike."""
        features = replace(examples.features, passages=list(passages))
        answers = zip(parent.classify(features), adapted.classify(features), strict=True)
        return [(examples.label(old.target), old.label, new.label) for old, new in answers]

    labelled = [row for row in pairs(examples.features.passages[:1000]) if row[0] != NO_LABEL]
    before, after = (sum(row[0] == row[side] for row in labelled) for side in (1, 2))
    log.info(
        "Of %s of your labels, the parent agreed with %s. This model agrees with %s.",
        *(f"{count:,}" for count in (len(labelled), before, after)),
    )
    moves = Counter((LABELS[old], LABELS[new]) for _, old, new in pairs(probes))
    shifts = {old: {new: moves[old, new] for new in LABELS} for old in LABELS}
    for old, own in shifts.items():
        if total := sum(own.values()):
            moved = "".join(f", {count} became {new}" for new, count in own.items() if count and new != old)
            log.info(
                "On other sentences, of %d %s answers %d remain (%.0f%%)%s.",
                total,
                old,
                own[old],
                100 * own[old] / total,
                moved,
            )
    return {"labels": len(labelled), "agreed_before": before, "agreed_after": after, "other_answers": shifts}
