from absa.formats.given import from_record


def test_our_fields_are_typed_and_apart_from_the_users_own():
    aspect = {"term": "lid", "start": 2, "end": 5, "polarity": "neutral", "confidence": 0.5, "note": 1}
    record = {
        "id": 1,
        "text": "a lid",
        "aspects": [aspect],
        "shop": "A",
        "exhaustive": False,
        "skipped_rows": 2,
    }
    review = from_record(record, "")
    assert (review.extra, review.exhaustive, review.skipped_rows) == ({"id": 1, "shop": "A"}, False, 2)
    assert (review.aspects[0].extra, review.aspects[0].confidence) == ({"note": 1}, 0.5)
    assert review.to_record() == record


def test_a_users_field_with_one_of_our_names_passes_through(fast_model):
    aspect = {"term": "lid", "start": 2, "end": 5, "polarity": None, "confidence": "high"}
    record = {
        "text": "a lid",
        "aspects": [aspect],
        "language": "Welsh",
        "exhaustive": "partly",
        "variant_of": [1],
    }
    assert from_record(record, "").to_record() == record
    (answer,) = fast_model.predict(record)
    assert answer["language"] == "Welsh" and 0 < answer["aspects"][0]["confidence"] <= 1
