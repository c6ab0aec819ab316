"""The mathematics of Covariant Licchavi, free of Flower.

Names load on first use, because a device starts a process for every message and needs neither
pandas nor SciPy.
"""

from typing import TYPE_CHECKING

from licchavi.lazy import lazy_names

if TYPE_CHECKING:
    from licchavi.answers import Answers as Answers
    from licchavi.errors import InputError as InputError
    from licchavi.estimator import CovariantLicchavi as CovariantLicchavi
    from licchavi.facts import Fact as Fact
    from licchavi.losses import OwnLoss as OwnLoss
    from licchavi.median import Gaussian as Gaussian
    from licchavi.median import Samples as Samples
    from licchavi.median import matrix_qrgm as matrix_qrgm
    from licchavi.median import qrgm as qrgm
    from licchavi.newcomers import predict_newcomers as predict_newcomers
    from licchavi.personal import personalize as personalize
    from licchavi.published import PublishedModel as PublishedModel
    from licchavi.resilience import Resilience as Resilience
    from licchavi.task import Task as Task

_HOMES = {
    "Answers": "answers",
    "CovariantLicchavi": "estimator",
    "Fact": "facts",
    "Gaussian": "median",
    "InputError": "errors",
    "OwnLoss": "losses",
    "PublishedModel": "published",
    "Resilience": "resilience",
    "Samples": "median",
    "Task": "task",
    "matrix_qrgm": "median",
    "personalize": "personal",
    "predict_newcomers": "newcomers",
    "qrgm": "median",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
