"""A compiler from trained models to trigger firmware.

    fixed = trigsmith.compile(model, events)
    fixed.verify(events)
    fixed.write("firmware")

Keyword options are the command line's, with `_` for `-`. Notes go to the logger `trigsmith`.
"""

from ._models import FixedModel, FloatModel, compile, load, train
from ._native import VERSION as __version__
from ._native import Error
from ._results import Report, Result, Verification

__all__ = [
    "Error",
    "FixedModel",
    "FloatModel",
    "Report",
    "Result",
    "Verification",
    "__version__",
    "compile",
    "load",
    "train",
]
