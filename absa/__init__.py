"""Text in, opinions out."""

from typing import TYPE_CHECKING

from kgembed import InputError, lazy

if TYPE_CHECKING:
    from absa.evaluation import evaluate
    from absa.fitting import fit
    from absa.prediction import Model, load
else:
    __getattr__ = lazy.exports(
        __name__, {"evaluate": "evaluation", "fit": "fitting", "Model": "prediction", "load": "prediction"}
    )

__all__ = ["InputError", "Model", "evaluate", "fit", "load"]
