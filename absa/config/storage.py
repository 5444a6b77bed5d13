"""Where shared work is kept, and when stored work is out of date."""

import os
from pathlib import Path

# They are part of each artifact's and cell's name. Raise a stage's number when its results change.
STAGES = {"features": 4, "training": 3, "export": 3}


def user_cache() -> Path:
    """For what is fetched or built once for all projects."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("ABSA_CACHE_DIR") or user_cache_path("absa", appauthor=False))
