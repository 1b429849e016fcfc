from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

import mturk_pipeline.market.server  # noqa: F401  (It imports every module that declares tables.)
from mturk_pipeline.database import migration_config, open_database, parse_url
from mturk_pipeline.market import directory, invitations, workers
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.tables import MESSAGES, metadata


def test_the_migrations_build_the_declared_tables(database_url):
    engine = open_database(database_url, "market")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "market_version"})
        drift = compare_metadata(context, metadata)
    engine.dispose()
    assert drift == []
    assert all(name.startswith("market_") for name in metadata.tables)


def test_release_1s_shared_link_consents_and_messages_are_carried_over(database_url):
    rows = """
        market_site (id, secret, consent, openings) VALUES (1, 's', 'Ours', 0)
        market_requesters VALUES ('lab', '{}', 0, 0, 0)
        market_invitations VALUES ('old', :shared, :day, NULL, NULL, 1, true)
        market_invitations VALUES ('new', :shared, :day, NULL, NULL, 2, false)
    """.strip().splitlines()
    worker = """INSERT INTO market_workers (id, name, contact, joined_at, consent_digest,
        consented_at, adult, master, suspended, sign_in_epoch)
        VALUES (:id, '', '', :day, :digest, :day, false, false, false, 0)"""
    message = "market_messages VALUES (1, 'lab', 'A0', 'Hello', '', :day, false)"
    values = {"shared": "(shared link of a campaign)", "day": "2030-01-01 00:00:00"}
    engine = create_engine(parse_url(database_url))
    with engine.begin() as connection:
        command.upgrade(migration_config(connection, "market"), "market_0002")
        for number, agreed in enumerate((None, "Ours", "Replaced since")):
            digest = workers.consent_digest(agreed)
            connection.execute(text(worker), values | {"id": f"A{number}", "digest": digest})
        for row in (*rows, message):
            connection.execute(text(f"INSERT INTO {row}"), values)
    engine.dispose()
    with Marketplace(database_url) as market:
        assert [each.token for each in market.read(invitations.numbered)] == ["new"]
        texts = {each.worker: each.text for each in market.read(directory.list_consents)}
        assert texts == {"A0": workers.DEFAULT_CONSENT, "A1": "Ours", "A2": None}
        assert market.read(lambda tx: tx.get(MESSAGES, 1).subject) == "Hello"
