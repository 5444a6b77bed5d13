"""The rule for a name that several of Wikidata's items share."""

# Over `names` (id, word, text, is_alias) and `degrees` (id, degree). Wikidata writes common nouns in
# lower case and titles with a capital, so the first test prefers the battery to the song "Battery".
ONE_ENTITY_A_WORD = """
    SELECT word, id FROM names JOIN degrees USING (id) WHERE word <> ''
    QUALIFY row_number() OVER (PARTITION BY word ORDER BY text <> lower(text), is_alias, degree DESC, id) = 1
"""
