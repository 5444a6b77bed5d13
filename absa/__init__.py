"""Text in, opinions out."""

from typing import TYPE_CHECKING

from kgembed import InputError, lazy

if TYPE_CHECKING:
    from absa.comparison import compare
    from absa.evaluation import evaluate
    from absa.explanation import explain
    from absa.fitting import fit
    from absa.options import Options
    from absa.prediction import Model, load
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "compare": "comparison",
            "evaluate": "evaluation",
            "explain": "explanation",
            "fit": "fitting",
            "Options": "options",
            "Model": "prediction",
            "load": "prediction",
        },
    )

__all__ = ["InputError", "Model", "Options", "compare", "evaluate", "explain", "fit", "load"]
