import pytest

from mturk_pipeline.report.build import build_report
from tests.report.simulating import example_results


@pytest.fixture(scope="session")
def example_report():
    return build_report([example_results()])
