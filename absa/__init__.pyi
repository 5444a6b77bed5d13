from .config.settings import Needs as Needs
from .evaluation.comparison import compare as compare
from .evaluation.scoring import evaluate as evaluate
from .formats.frames import to_frame as to_frame
from .inference.bulk import predict as predict
from .inference.explanation import explain as explain
from .inference.prediction import Model as Model, load as load
from .inference.spark import predict_spark as predict_spark
from .models.encoders import word_states as word_states
from .models.layers import ModelOutput as ModelOutput
from .models.registry import register as register
from .records import InputError as InputError
from .reporting.report import report as report
from .server import create_app as create_app, serve as serve
from .training.fit import fit as fit
from .training.starter.packing import pack as pack
