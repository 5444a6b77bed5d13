"""What an opinion phrase comes down to: "runs small" and "way too tiny for me" say the same.

The stems and synonyms are English. Of other languages, it knows the commonest negations and intensifiers.
"""

import re
from functools import lru_cache

import regex
import Stemmer

Gist = tuple[str, frozenset[str]]  # "not", "wish" or nothing; and the stems that carry the meaning


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:'[a-z]+)?")
_NEGATIONS = _words(
    "not no never nothing none without cannot hardly barely lack lacks lacked lacking "
    "dont doesnt didnt isnt wasnt arent werent wont cant couldnt wouldnt "
    "nicht kein keine keinen nie ohne pas jamais aucun aucune sans nunca sin nada non senza "
    "não sem niet geen inte не нет नहीं"
)
_WISHES = _words("wish wished should could needs needed need")
# What follows one of these only says where, when or for whom.
_LINKS = _words("in on at for with from around across through over under after when because but than by into")
_EMPTY = _words(
    "a an the this that these those it its i me my we us our you your they them their he she his her one "
    "am is are was were be been being do does did have has had will would can may might get gets got getting "
    "to of as and or so if just still also even all any some what there ever again "
    "very too way really quite pretty rather fairly somewhat slightly slightest little bit tad touch "
    "lot much more most kind kinda sort super extremely incredibly absolutely totally "
    "completely definitely truly highly entirely overly almost always "
    "actually probably sadly unfortunately enough such "
    "sehr zu etwas viel ziemlich ein bisschen très trop un peu vraiment muy demasiado poco bastante molto "
    "troppo muito erg te очень слишком बहुत "
    "run runs ran running seem seems seemed feel feels felt look looks looked looking tends tend "
    "make makes made came come comes end ended ending taste tastes tasted tasting smells smelled"
)
# Each of these is a meaning where it stands alone, or last.
_ALSO_FULL = _words("pretty super kind")
_SAME = {
    word: group.split()[0]
    for group in (
        "small tiny",
        "big large huge oversized enormous",
        "tight snug",
        "loose baggy roomy",
        "sheer transparent seethrough",
        "itchy scratchy",
        "expensive pricey pricy costly overpriced",
        "bland tasteless flavorless flavourless",
        "bad terrible horrible awful worst dreadful poor poorly",
        "good great nice excellent wonderful amazing awesome fantastic best",
        "beautiful pretty lovely gorgeous",
        "delicious tasty yummy",
        "comfortable comfy",
        "fast quick quickly",
        "rude unfriendly impolite",
        "dirty filthy",
        "loud noisy",
        "hard difficult",
        "broke broken break breaks",
        "buy order purchase",
    )
    for word in group.split()
}
# A verdict that gives no reason
VAGUE = _words("good bad lik lov hat disappoint perfect well problem")
_IDIOMS = (
    ("see thr", r"\bsee thr", "seethr"),
    ("no ", r"\bno (taste|flavou?r)\b", "bland"),
    ("", r"^(?:非常|特别|有点|有些|比较|太|很|挺|真|超级?|とても)+|了$", ""),
    (" like", r"\b((look|feel|felt|taste|smell|seem)\w*( \w+)?) like\b", r"\1"),
)
_UNDONE = _words("unflattering uncomfortable unhelpful unreliable unhappy unclear unpleasant unprofessional")


@lru_cache(1 << 17)
def _stem(word: str) -> str:
    stemmer = Stemmer.Stemmer("english", 0)  # one may not be shared between threads
    stem = stemmer.stemWord(_SAME.get(word, word))
    stem = stemmer.stemWord(_SAME[stem]) if stem in _SAME else stem
    return stem.rstrip("ie") if len(stem) > 3 else stem  # "salty" is "salt", and "greasy" is "grease"


def gist(phrase: str) -> Gist:
    """A phrase such as "did not" has no stems."""
    text = phrase.lower().replace("\u2019", "'").replace("-", " ")
    for clue, idiom, meaning in _IDIOMS:  # the clue is quicker to look for
        text = re.sub(idiom, meaning, text) if clue in text and (clue or not text.isascii()) else text
    words = _WORD.findall(text)
    mood, stems = "", list[str]()
    for at, word in enumerate(words, start=1):
        if word in _NEGATIONS or word.endswith("n't"):
            mood = "not"
        elif word in _UNDONE:
            mood = "not"
            stems.append(_stem(word.removeprefix("un")))
        elif word in _WISHES:
            mood = mood or "wish"
        elif word in _LINKS:
            if stems:
                break
        elif word.partition("'")[0] not in _EMPTY or (word in _ALSO_FULL and at == len(words)):
            stems.append(_stem(word))
    return mood, frozenset(stems)
