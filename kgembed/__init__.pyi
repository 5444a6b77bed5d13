from .common.errors import InputError as InputError
from .common.plugins import register as register
from .common.space import clean as clean, contents as contents
from .sources.extraction import (
    extract_triples as extract_triples,
    extract_wikidata as extract_wikidata,
    extract_wordnet as extract_wordnet,
    merge as merge,
)
from .training.train import train as train
from .vectors.evaluation import evaluate as evaluate, score as score
from .vectors.exchange import export as export, import_vectors as import_vectors, read_vectors as read_vectors
from .vectors.loaded import Vectors as Vectors, load as load, to_frame as to_frame
from .vectors.picture import plot as plot
from .vectors.queries import neighbors as neighbors, predict as predict
from .words.opinions import Opinions as Opinions
from .words.table import WordTable as WordTable
from .words.thesaurus import Thesaurus as Thesaurus
from .words.word_graph import WordGraph as WordGraph
