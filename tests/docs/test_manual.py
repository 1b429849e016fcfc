"""The manual's snippets run, its commands exist, and its references and links are in step."""

import configparser
import inspect
import re
import shlex
from importlib import import_module

import pytest
import yaml

from mturk_pipeline.campaign.loading import load_campaign
from tests.docs import api_reference, commands
from tests.docs.pages import PAGES, PROGRAM, ROOT, blocks, run_snippets

each_page = pytest.mark.parametrize("page_file", PAGES, ids=lambda page: page.name)


def parse(command_line):
    words = shlex.split(command_line)
    for name, command in commands.leaves():
        if words[: len(name.split())] == name.split():
            return command.make_context(name, words[len(name.split()) :])
    raise AssertionError(f"no such command: {command_line}")


@pytest.mark.parametrize(
    "page_file",
    [page for page in PAGES if blocks(page, "sh", "python")],
    ids=lambda page: page.name,
)
def test_a_pages_snippets_run_in_order_from_an_empty_folder(page_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    run_snippets(page_file)


@each_page
def test_every_benchmark_that_is_named_can_be_imported(page_file):
    for name in re.findall(r"-m (benchmarks\.\w+)", page_file.read_text()):
        assert '__name__ == "__main__"' in inspect.getsource(import_module(name))


def test_every_yaml_snippet_loads_as_part_of_a_campaign(tmp_path):
    least = {"name": "a", "items": "i.csv", "controls": "c.csv", "budget": 1}
    least["task"] = {"title": "?", "labels": ["a", "b"]}
    for page in PAGES:
        for _, code in blocks(page, "yaml"):
            keys = least | yaml.load(code, yaml.BaseLoader)
            (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(keys))
            assert load_campaign(tmp_path / "campaign.yaml").name == keys["name"]


@each_page
def test_links_lead_somewhere(page_file):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page_file.read_text()):
        path = page_file.parent / target if target else page_file
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def test_the_sites_menu_lists_every_page_once():
    menu = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    listed = re.findall(r"[\w-]+\.md", str(menu))
    assert sorted(listed) == sorted(page.name for page in PAGES[1:])


def test_the_command_reference_is_in_step():
    assert commands.PAGE.read_text() == commands.page(), "run: python -m tests.docs.commands"


def test_every_commands_help_has_an_example_that_it_takes():
    for name, command in commands.leaves():
        example = " ".join(command.help.partition(PROGRAM + name)[2].split("\n\n")[0].split())
        assert "Example" in command.help, name
        parse(f"{name} {example}")


def test_the_api_reference_is_in_step():
    cure = "run: python -m tests.docs.api_reference"
    assert api_reference.PAGE.read_text() == api_reference.page(), cure


def test_the_deployment_recipes_give_commands_that_the_program_takes():
    found = []
    for path in (ROOT / "deploy").glob("*.service"):
        unit = configparser.ConfigParser(interpolation=None, strict=False)
        unit.read(path)
        found.append(unit["Service"]["ExecStart"].partition(" ")[2])
    services = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())["services"]
    found += [services[name]["command"] for name in ("market", "daemon")]
    assert len([parse(command) for command in found]) == 4
