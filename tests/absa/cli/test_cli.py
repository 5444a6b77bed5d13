import json

import pytest


def test_the_four_stage_pipe(word_graph, labelled, tiny_bert, shell):
    result = shell(
        f"kgembed extract triples {word_graph} | kgembed train - --model distmult --dim 8"
        f" | absa fit {labelled[0]} --kge - --encoder {tiny_bert} --epochs 1 | absa evaluate - {labelled[1]} --json"
    )
    assert result.returncode == 0, result.stderr
    assert set(json.loads(result.stdout)) == {
        "accuracy",
        "macro_f1",
        "aspects",
        "extraction_f1",
        "end_to_end_f1",
    }
    assert "The graph covers 11 of 16 words (69%)" in result.stderr


def test_converted_records_are_predicted_without_writing_a_file(trained, write, shell, tmp_path):
    data = write(
        "in.csv",
        "text,aspect,shop\nthe lid is awful but the fan is great.,lid,Café\nthe fan is great.,zip,B\n",
    )
    result = shell(f"absa convert in.csv | absa predict {trained}")
    assert result.stderr == "No FILE given: reading records from standard input.\n"
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["shop"], first["aspects"][0]["polarity"], second["aspects"][0]["polarity"]) == (
        "Café",
        "negative",
        None,
    )
    assert list(tmp_path.iterdir()) == [data]


def test_a_closed_pipe_ends_quietly(write, shell):
    write("many.jsonl", '{"text": "a lid", "aspects": ["lid"]}\n' * 5000)
    result = shell("absa convert many.jsonl | head -1")
    assert (len(result.stdout.splitlines()), result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absa predict -", "not both"),
        ("absa fit - --kge -", "not both"),
        ("true | absa evaluate - {data}", "Standard input is empty"),
        ("absa evaluate {kge} test.xml", "is a kge artifact, not a model"),
        ("absa predict {model} nowhere.jsonl", "nowhere.jsonl: No such file"),
        ("absa convert .", "Is a directory"),
        ("echo 'a,b' | absa convert -", "stdin: it names no aspects"),
    ],
)
def test_bad_input_ends_in_one_message(line, message, trained, word_kge, labelled, shell):
    result = shell(line.format(model=trained, kge=word_kge, data=labelled[1]))
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
