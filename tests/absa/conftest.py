import json
import random
import string

import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

import absa

PARTS = ["battery", "screen", "fan", "lid", "hinge", "battery life"]
OPINIONS = {
    "positive": ["superb", "great", "lovely"],
    "negative": ["awful", "weak", "flimsy"],
    "neutral": ["there"],
}
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 64,
}


def make_records(count, seed):
    """Sentences of two clauses, whose opinions are drawn apart: only the right clause tells a polarity."""
    draw = random.Random(seed)
    for number in range(count):
        clauses, aspects = [], []
        for part in draw.sample(PARTS[:5], 1) + PARTS[5:] if number % 5 == 0 else draw.sample(PARTS[:5], 2):
            polarity = draw.choice(list(OPINIONS))
            start = sum(len(clause) + len(" but ") for clause in clauses) + len("the ")
            clauses.append(f"the {part} is {draw.choice(OPINIONS[polarity])}")
            aspects.append({"term": part, "start": start, "end": start + len(part), "polarity": polarity})
        yield {"id": number, "text": " but ".join(clauses) + ".", "aspects": aspects}


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """The paths of a training file and of a test file."""
    folder = tmp_path_factory.mktemp("labelled")
    for name, count in [("train", 200), ("test", 40)]:
        (folder / f"{name}.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in make_records(count, name))
        )
    return folder / "train.jsonl", folder / "test.jsonl"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-bert")
    words = ["the", "is", "but", "life", *PARTS[:5], *(word for group in OPINIONS.values() for word in group)]
    letters = [prefix + letter for letter in string.ascii_lowercase + ".'" for prefix in ("", "##")]
    vocabulary = {
        piece: at for at, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    }
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **SIZES)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-roberta")
    pairs = ByteLevelBPETokenizer()
    texts = [record["text"] for record in make_records(50, 0)]
    pairs.train_from_iterator(
        texts, 400, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    pairs.save_model(str(folder))
    torch.manual_seed(0)
    transformers.RobertaModel(transformers.RobertaConfig(vocab_size=400, **SIZES)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained(labelled, tiny_bert, word_kge, tmp_path_factory):
    """The path of a default KGAN, with all three views, that has learnt the sentences."""
    out = tmp_path_factory.mktemp("trained") / "model"
    return absa.fit(
        labelled[0], kge=word_kge, encoder=tiny_bert, epochs=30, batch_size=16, learning_rate=2e-3, out=out
    )


@pytest.fixture(scope="session")
def model(trained):
    return absa.load(trained)
