import gc
import os

import pytest
from hypothesis import settings

# Each core has a worker, so BLAS's own threads would only wait for each other. Set before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Collections would scan all the objects of PyTorch and Numba again and again.
gc.set_threshold(200_000)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def private_download_cache(tmp_path_factory):
    os.environ["LEXMILL_CACHE"] = str(tmp_path_factory.mktemp("downloads"))


@pytest.fixture
def project(tmp_path):
    from tests.project import Project

    return Project(tmp_path)
