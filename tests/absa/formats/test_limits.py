import gzip
import io
import json
import random

import pytest
from hypothesis import given, settings, strategies as st

from absa import InputError
from absa.formats import jsonl, readers
from absa.formats.given import from_record
from absa.formats.reading import Reading

XML = b"""<?xml version="1.0"?><sentences><sentence id="1"><text>Fine lid.</text><aspectTerms>
<aspectTerm term="lid" polarity="positive" from="5" to="8"/></aspectTerms></sentence></sentences>"""
SAMPLES = [
    XML,
    b'text,aspect,polarity,start,end\r\n"Fine lid, weak fan.",lid,positive,5,8\r\nWeak fan.,fan,-1,,\r\n',
    b"id;Review;stars\n1;The lid is fine;5\n2;The fan is loud;1\n",
    b"text,span,label,ordinal\nFine lid.,lid,positive,0\n",
    b"id,text,aspect,start,end,polarity,confidence\n1,'=lid,lid,1,4,neutral,0.5\n",
    b'{"text": "Fine lid.", "aspects": [{"term": "lid", "start": 5, "end": 8, "polarity": "pos"}]}\n{"text": "a"}\n',
    b'[{"token": ["Fine", "lid"], "aspects": [{"term": ["lid"], "from": 1, "to": 2, "polarity": "positive"}]}]',
    b'{\n"7_0": {"sentence": "Fine lid.", "term": "lid", "polarity": "positive", "id": "7_0", "from": 5, "to": 8}}',
    b"Fine $T$ .\nlid\n1\nWeak $T$ .\nfan\n-1\n",
    b"Fine lid .####[([1], [0], 'POS')]\n",
    b"Fine O -100\nlid B-ASP Positive\n\nWeak O -100\n",
    b"Fine battery/p life/p\nWeak fan/n\n",
    b"[t]A title\nlid[+2], fan[-1][u]##fine lid , weak fan .\n",
    gzip.compress(b"text\nFine lid.\n", mtime=0),
]


def read(content, name="file.csv", **reading):
    return list(readers.read_stream(io.BytesIO(content), name, Reading(**reading)))


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_a_damaged_file_gives_sound_records_or_a_message(sample, damaged):
    assert read(sample, takes_raw_text=True)
    rng = random.Random(0)
    for _ in range(400):
        content, is_bulk = damaged(sample, rng), rng.random() < 0.5
        try:
            reviews = read(content, takes_raw_text=is_bulk, skips_faults=is_bulk)
        except InputError as error:
            assert "file.csv" in str(error) or "rows" in str(error), content
            continue
        for review in reviews:
            json.loads(jsonl.encode(review.to_record()), parse_constant=pytest.fail)
            for aspect in review.aspects or ():
                assert not aspect.span or review.text[aspect.start : aspect.end] == aspect.term, content


KEYS = st.sampled_from(["text", "aspects", "term", "start", "from", "to", "token", "sentence", "span", "ordinal", "id"])  # fmt: skip
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 2, 0.5, "", "a b", "b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@settings(max_examples=200)
@given(st.dictionaries(KEYS, VALUES))
def test_json_of_any_shape_gives_texts_or_a_message(record):
    try:
        assert all(isinstance(review.text, str) for review in read(json.dumps(record).encode()))
    except InputError as error:
        assert "file.csv" in str(error)


def test_nesting_is_read_up_to_its_limit():
    def record(depth):
        return b'{"text": "a", "more": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert read(record(100))[0].text == "a"
    for content in (record(101), record(100_000), b"<sentences>" + b"<sentence>" * 100_000):
        with pytest.raises(InputError, match="nested over 100 deep"):
            read(content)


def test_many_terms_in_a_long_text_need_offsets():
    text = "word " * 200_000
    assert len(from_record({"text": text, "aspects": ["word"] * 1000}, "").aspects) == 1000
    with pytest.raises(InputError, match="Give their offsets"):
        from_record({"text": text, "aspects": [f"term{at}" for at in range(1000)]}, "")


def test_gzip_gives_the_plain_files_records_or_says_that_it_is_cut_off():
    for sample in SAMPLES[:-1]:
        packed = gzip.compress(sample)
        assert read(packed, takes_raw_text=True) == read(sample, takes_raw_text=True)
    with pytest.raises(InputError, match="cut off"):
        read(packed[:-12])


@pytest.mark.parametrize(
    ("start", "command", "message"),
    [
        ("text,aspect\\na,a\\n", "report", "over 16,777,216 characters"),
        ('{"text": "', "report", "over 16,777,216 characters"),
        ("<?xml ", "report", "over 512 MiB"),
        ("", "convert", "over 512 MiB"),
    ],
)
def test_an_endless_input_is_refused_within_a_memory_cap(start, command, message, shell):
    done = shell(f"(printf '{start}'; tr '\\0' a < /dev/zero) | (ulimit -d 1200000; absa {command} -)")
    assert message in done.stderr.splitlines()[-1]
