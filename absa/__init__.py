"""Text in, opinions out."""

from typing import TYPE_CHECKING

from kgembed import InputError, lazy

if TYPE_CHECKING:
    from absa.bulk import predict
    from absa.comparison import compare
    from absa.evaluation import evaluate
    from absa.explanation import explain
    from absa.fitting import fit
    from absa.options import Options
    from absa.prediction import Model, load
    from absa.reporting import report
    from absa.server import create_app, serve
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
            "predict": "bulk",
            "report": "reporting",
            "create_app": "server",
            "serve": "server",
        },
    )

__all__ = [
    "InputError",
    "Model",
    "Options",
    "compare",
    "create_app",
    "evaluate",
    "explain",
    "fit",
    "load",
    "predict",
    "report",
    "serve",
]
