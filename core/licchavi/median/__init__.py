"""The quadratically regularised geometric median (QRGM) of vectors, matrices and distributions.

Equation numbers refer to Lê-Nguyên Hoang, "Byzantine Collaborative Filtering: Securely Listening
to the Silent Majority".
"""

from licchavi.median.distributions import Distribution, Gaussian, Samples
from licchavi.median.matrix import matrix_qrgm
from licchavi.median.result import Median
from licchavi.median.vector import qrgm

__all__ = ["Distribution", "Gaussian", "Median", "Samples", "matrix_qrgm", "qrgm"]
