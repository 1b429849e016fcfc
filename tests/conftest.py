"""Fixtures for the real parts that tests use: both databases, Chromium and recorded votes."""

import gc
import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings
from sqlalchemy import Engine, create_engine, event, text

from mturk_pipeline.database import opening, parse_url
from tests.databases import SharedStatements, migrate_or_replay

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")

# No test may find real keys, or ask a metadata service for them.
for name in [name for name in os.environ if name.startswith(("AWS_", "PROLIFIC_"))]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


def pytest_collection_finish():
    """Going over every imported library again and again took a tenth of the suite's time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def quick_new_databases():
    statements = SharedStatements()
    event.listen(
        Engine, "engine_connect", lambda each: each.execution_options(compiled_cache=statements)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "migrate", migrate_or_replay)
        yield


@pytest.fixture(autouse=True)
def own_list_of_batches(tmp_path_factory):
    """No test sees the user's batches, or another test's."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex)


def absent(reason):
    """Skip, except where CI has promised that the part is there."""
    if os.environ.get("MTURK_PIPELINE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture
def new_postgres():
    """Makes empty Postgres databases, given options for CREATE DATABASE."""
    server = os.environ.get("MTURK_PIPELINE_TEST_POSTGRES")
    if not server:
        absent("set MTURK_PIPELINE_TEST_POSTGRES to a Postgres URL that may create databases")
    url, names = parse_url(server), []
    engine = create_engine(url, isolation_level="AUTOCOMMIT")

    def create(options=""):
        names.append(f"test_{uuid.uuid4().hex}")
        with engine.connect() as connection:
            connection.execute(text(f"CREATE DATABASE {names[-1]} {options}"))
        return url.set(database=names[-1]).render_as_string(hide_password=False)

    yield create
    with engine.connect() as connection:
        for name in names:
            connection.execute(text(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)"))
    engine.dispose()


@pytest.fixture
def postgres_url(new_postgres):
    return new_postgres()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # The headless shell opens a page in half the time.
    first = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = (first, "chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        absent("install Chromium, or name its program in CHROMIUM")
    expect.set_options(timeout=30_000)  # the default of 5 seconds is too short on a busy machine
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    context = browser.new_context()
    yield context.new_page()
    context.close()


@pytest.fixture(scope="session")
def data_folder():
    folder = os.environ.get("MTURK_PIPELINE_DATA")
    if not folder:
        pytest.skip("set MTURK_PIPELINE_DATA to the folder of recorded votes")
    return Path(folder)
