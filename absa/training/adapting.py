"""Adapting a model without undoing it: training with rehearsal, or editing for one-sided corrections."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain

from absa.config.settings import Settings
from absa.features.passages import Features, Mark, Passage, Target
from absa.models.network import Network
from absa.models.runtime import Runtime
from absa.models.tagging import NO_LABEL, Span, drop_overlaps, overlap
from absa.records import LABELS
from absa.training.corpus import CONTEXT, REHEARSAL, Corpus
from absa.training.editing import edit
from absa.training.loop import train
from absa.training.retuning import retune_topics
from absa.training.validation import Evaluation, Examples
from kgembed.common import store

log = logging.getLogger(__name__)

_PROBES = 250  # sentences that are not rehearsed, and show how the answers shifted
_MOST_EDITED = 500  # labels; more are no longer exceptions
_LEAST_CONTEXT = 400  # sentences
_SURE = 0.7
_PARENTS = (-1, -1)  # the source of a label that is the parent's answer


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
    if settings.features.opinions and not any(passage.complete for passage in examples.features.passages):
        examples = replace(examples, features=_with_corrected_opinions(examples, parent))
    if settings.training.rehearsal and (overruled := _overruled_polarity(parent, examples)):
        log.info(
            "Your labels overrule most of the parent's %s answers, so they are learnt as exceptions.",
            overruled,
        )
        # Short corrected texts have few other sentences, too few to show which directions must be spared.
        context += written[::-1][: max(0, _LEAST_CONTEXT - len(context))]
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
    retune_topics(network, examples, written[_PROBES:] if settings.training.rehearsal else [])
    return network, metrics | {
        "shift": _describe_shift(parent, network, examples, with_found(written[:_PROBES]))
    }


def _judged(runtime: Runtime, examples: Examples) -> list[tuple[int, int, float]]:
    """Each label of an aspect or of a phrase, with the answer and its confidence."""
    rows = []
    for answers, _, sentences in runtime.examine(examples.features):
        rows += [(examples.label(one.target), one.label, one.confidence) for one in answers]
        rows += [
            (LABELS.index(mark.polarity), int(shares.argmax()), float(shares.max()))
            for sentence in sentences
            for mark in sentence.passage.marks
            if mark.phrase and mark.polarity in LABELS and mark.source != _PARENTS and not mark.aspect
            for shares in [sentence.polarity_shares(mark.phrase)]
        ]
    return [row for row in rows if row[0] != NO_LABEL]


def _overruled_polarity(parent: Runtime, examples: Examples) -> str | None:
    """One of which most sure answers are called wrong. Such labels were picked for being errors."""
    if len(examples.labels) > _MOST_EDITED or len(answers := _judged(parent, examples)) > _MOST_EDITED:
        return None
    sure = [answer for answer in answers if answer[2] >= _SURE]
    counted = sure if 2 * len(sure) >= len(answers) else answers
    given = Counter(answer for _, answer, _ in counted)
    wrong = Counter(answer for label, answer, _ in counted if answer != label)
    overruled = [label for label, count in wrong.most_common() if 2 * count > given[label]]
    # A rare polarity may be so by chance.
    is_main = 2 * sum(map(wrong.__getitem__, overruled)) > wrong.total()
    return LABELS[overruled[0]] if is_main else None


def _with_corrected_opinions(examples: Examples, parent: Runtime) -> Features:
    """An aspect takes its opinions' polarity, so its label corrects the parent's opinions on it too.

    Where one of them is overruled, the sentence's verdict must change with it. So the parent's other opinions
    in that sentence become labels as well.
    """
    passages = []
    for batch in parent.examine(examples.features):
        for sentence, (passage, spans) in zip(batch.sentences, batch.proposals, strict=True):
            labels = {(one.first_word, one.last_word): examples.label(one) for one in passage.targets}
            added, is_overruled = [], False
            for guess in parent.calibration.choose(sentence, spans)[0]:
                if same := [mark for mark in passage.marks if overlap(mark.phrase, guess.phrase)]:
                    is_overruled |= all(mark.polarity not in (None, LABELS[guess.label]) for mark in same)
                    continue
                given = [
                    label
                    for span, label in labels.items()
                    if overlap(span, guess.aspect) and label != NO_LABEL
                ]
                label = given[0] if given and not passage.marks else guess.label
                is_overruled |= label != guess.label
                added.append(Mark(_PARENTS, guess.phrase, guess.aspect, LABELS[label], None))
            passages.append(
                replace(passage, marks=passage.marks + added, complete=[_PARENTS[0]])
                if is_overruled
                else passage
            )
    return replace(examples.features, passages=passages)


def _with_found_aspects(features: Features, parent: Runtime) -> list[Passage]:
    """Where a passage's aspects are not all marked, those that the parent finds are added, without labels."""
    passages = [passage for passage in features.passages if passage.is_exhaustive]
    partial = [passage for passage in features.passages if not passage.is_exhaustive]
    examined = parent.examine(replace(features, passages=partial))
    for passage, spans in chain.from_iterable(batch.proposals for batch in examined):
        marked = [Span(1, target.first_word, target.last_word) for target in passage.targets]
        likely = [span for span in spans if span.probability >= parent.calibration.threshold]
        found = [Target(*span[1:]) for span in drop_overlaps(marked + likely) if span not in marked]
        passages.append(replace(passage, targets=passage.targets + found))
    return passages


def _describe_shift(
    parent: Runtime, adapted: Runtime, examples: Examples, probes: Sequence[Passage]
) -> store.Json:
    """Say, and return, what was learnt and what else changed."""
    sample = replace(
        examples, features=replace(examples.features, passages=examples.features.passages[:1000])
    )
    labelled = _judged(parent, sample)
    before, after = (sum(row[0] == row[1] for row in own) for own in (labelled, _judged(adapted, sample)))
    log.info(
        "Of %s of your labels, the parent agreed with %s. This model agrees with %s.",
        *(f"{count:,}" for count in (len(labelled), before, after)),
    )
    others = replace(examples.features, passages=list(probes))  # both networks batch alike
    pairs = zip(parent.classify(others), adapted.classify(others), strict=True)
    moves = Counter((LABELS[old.label], LABELS[new.label]) for old, new in pairs)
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
