"""The conversion of what callers pass."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from convexdet._inputs import as_dense_matrix


@pytest.mark.parametrize("shape", [(2, 2), (5, 3), (3, 7), (33, 4), (70, 37), (9001, 18), (40, 3000)])
@pytest.mark.parametrize("form", [np.asfortranarray, pd.DataFrame])
def test_columns_become_rows(shape, form):
    A = np.random.default_rng(0).normal(size=shape)
    converted = as_dense_matrix(form(np.asfortranarray(A)), "A")
    assert converted.flags.c_contiguous
    assert_array_equal(converted, A)
