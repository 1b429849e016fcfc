"""Every word that a worker sees is marked, is in every catalogue, and stays text."""

import ast
import io
import re
from functools import cache
from pathlib import Path

import lxml.html
import pytest
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment, nodes

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.collect.publishing import description_of, terms_of
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.languages import CATALOGUES, ENGLISH, SHIPPED, Language, find_language
from mturk_pipeline.market import requirements, workers
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.questions import script
from mturk_pipeline.market.site.pages import duration
from mturk_pipeline.records import Item
from tests.databases import migrated
from tests.market.parties import FORM, KEY, World, need
from tests.questions.building import make_campaign

ROOT = Path(__file__).parent.parent
MARKET = ROOT / "mturk_pipeline/market"
TEMPLATES = [*ROOT.glob("hit_templates/*.*ml"), *MARKET.glob("site/templates/*")]
JINJA = "jinja2.ext:babel_extract"
READERS = {".py": "python", ".js": "javascript", ".html": JINJA, ".xml": JINJA}
MARKS = {"_": None, "gettext": None, "phrase": None, "ngettext": (1, 2)}
# Attributes that are shown or spoken, or from which a script takes its words.
SPOKEN = re.compile(
    r"alt|title|placeholder|aria-(label|valuetext)"
    r"|data-(close|confirm|count|done|enlarge|images|left|order|over|preview|remove)"
)
MARKUP = "<blink>\"'&"


@cache
def marked():
    files = [*ROOT.glob("hit_templates/*"), *ROOT.glob("mturk_pipeline/**/*.*")]
    return {
        text
        for path in files
        if path.suffix in READERS
        and re.search(r"\b(_|n?gettext|phrase)\(", path.read_text("utf-8"))
        for _, text, *_ in extract_from_file(READERS[path.suffix], path, MARKS)
    }


@cache
def pseudo_catalogue():
    """Has no Latin letter, and would break any page that took it for markup."""

    def disguise(text):
        return re.sub(r"(%\(\w+\)s|\{\w+\})|[A-Za-z]", lambda m: m[1] or "ж", text) + MARKUP

    catalog, out = read_po(io.StringIO(Language("ru").as_po())), io.BytesIO()
    for each in filter(lambda message: message.id, catalog):
        each.string = (disguise(each.id[1]),) * 3 if each.pluralizable else disguise(each.id)
    write_po(out, catalog)
    return out.getvalue().decode()


def english_in(page):
    tree = lxml.html.fromstring(page)
    assert not tree.xpath("//blink")
    unread = "self::script or self::style or self::questionidentifier or self::isrequired"
    unread += " or self::selectionidentifier or self::stylesuggestion or @id='sign-in-link'"
    texts = tree.xpath(f"//*[not({unread})]/text()")
    texts += [value for each in tree.iter("*") for k, value in each.items() if SPOKEN.fullmatch(k)]
    return re.findall(r"\b[A-Za-z][a-z]+", re.sub(r"<blink>|\{\w+\}", "", " ".join(texts)))


@pytest.mark.parametrize("code", SHIPPED[1:])
def test_a_shipped_catalogue_has_every_marked_text_and_no_other(code):
    text = (CATALOGUES / f"{code}.po").read_text("utf-8")
    catalog = read_po(io.StringIO(text))
    assert "model-made" in text
    assert {each.id for each in catalog if each.id} == marked()
    for each in filter(lambda message: message.id, catalog):
        forms = each.string if each.pluralizable else [each.string]
        assert all(forms) and not each.fuzzy, each.id
        assert len(forms) == (catalog.num_plurals if each.pluralizable else 1)
    assert Language(code).gettext("Submit") != "Submit"  # reading it checks the placeholders


def test_no_branch_of_a_template_has_unmarked_words():
    names = {"In", "Approved", "Rejected", "Submitted", "Returned", "Abandoned", "Testing"}
    for path in TEMPLATES:
        tree = Environment().parse(path.read_text("utf-8"))
        for block in tree.find_all(nodes.Block):
            block.body = [] if block.name in ("style", "script", "layout") else block.body
        fixed = " ".join(each.data for each in tree.find_all(nodes.TemplateData))
        fixed = re.sub(r"aria-(\w+by|invalid)=\"[^\"]*\"|<!\[CDATA\[", "", fixed)
        assert english_in(f"<div>{fixed}</div>") == [], path
        for call in tree.find_all(nodes.Call):
            if getattr(call.node, "name", "") in MARKS:
                call.args = []
        texts = {each.value for each in tree.find_all(nodes.Const) if isinstance(each.value, str)}
        assert not [t for t in texts - names if re.match(r"\W*[A-Z][a-z]+($|\W)", t)], path


def test_no_refusal_to_a_worker_is_unmarked():
    names = ("work.py", "qualifying.py", "invitations.py", "prolific/bundles.py")
    refusals = {"Refusal", "NotFound", "Forbidden", "BadForm", "invalid"}
    for path in [*MARKET.glob("site/*.py"), *(MARKET / name for name in names)]:
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if (
                isinstance(call, ast.Call)
                and getattr(call.func, "id", "") in refusals
                and call.args
            ):
                assert not isinstance(call.args[-1], ast.Constant | ast.JoinedStr), call.lineno


LABELS = {"labels": ["α", "β"], "cant_tell": True}
QUESTIONS = [
    {"name": "a", "type": "classify", **LABELS},
    {"name": "b", "type": "multilabel", "labels": [f"λ{n}" for n in range(40)]},
    {"name": "c", "type": "spans", "labels": ["α"]},
    {"name": "d", "type": "pairwise"},
    {"name": "e", "type": "text", "required": False},
]


@pytest.mark.parametrize(
    "task",
    [
        {**LABELS, "examples": [{"text": "τ", "component": "κ", "image": "1|2", "label": "α"}]},
        {"type": "score", "labels": [], "examples": [{"text": "τ", "label": "2"}]},
        {"type": "rank", "labels": [], "examples": [{"text": "τ", "label": "2"}]},
        {"labels": [], "questions": QUESTIONS, "examples": [{"answers": {"d": "tie"}}]},
    ],
)
def test_a_hit_and_its_tutorial_have_no_english_left(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ru.po").write_text(pseudo_catalogue(), "utf-8")
    campaign = make_campaign(task={"title": "τ", "language": "ru", **task})
    page = Page(campaign, campaign.questions)
    item = Item("i", "τ", component="κ", images=("1", "2"), columns={"left": "1", "right": "2"})
    assert english_in(page.render([item] * 3, str)) == []
    assert english_in(re.sub(r"<!\[CDATA\[|]]>", "", page.tutorial(str)[0])) == []
    assert description_of(campaign).startswith("ж")
    assert campaign.language.say(campaign.workers.reject_feedback).startswith("жжж")


def test_the_site_has_no_english_left(tmp_path):
    language = Language("ru", pseudo_catalogue())
    database = migrated(tmp_path / "market.db", "market")
    form = re.sub(r"<Text>[^<]*", "<Text>τ", FORM)
    with World(database, language=language) as world:
        pages = [world.visitor().get(at) for at in (world.invitation_link(), "/", "/none")]
        pages.append(world.visitor().post(world.invitation_link(), data={"name": ""}))
        test = world.qualification(
            "θ", Description="δ", Test=form, AnswerKey=KEY, TestDurationInSeconds=90
        )
        place = need(requirements.LOCALE, "EqualTo", {"Country": "DE"})
        for title, needs in enumerate([[], [need(test, "GreaterThan", 3)], [place]]):
            world.publish(
                Title=str(title), Description="δ", Question=form, QualificationRequirements=needs
            )
        ada = world.worker(name="Άδα")
        world.mturk.create_worker_block(WorkerId=ada.id, Reason="ρ")
        world.mturk.delete_worker_block(WorkerId=ada.id)
        held = f"/assignments/{ada.accept()}"
        pages += [ada.get("/"), ada.get(held), ada.post(f"{held}/submit")]
        pages += [ada.post(f"{held}/submit", q0="blue"), ada.post(f"{held}/return")]
        pages += [ada.get(f"/qualifications/{test}"), ada.post(f"/qualifications/{test}")]
        pages.append(ada.post(f"/qualifications/{test}/test", q0="green"))
        pages += map(ada.get, ["/qualifications", "/earnings", "/messages", "/account", "/consent"])
        pages += [ada.post("/account", name="Άδα", country="??"), ada.post("/signout")]
        with world.outage():
            pages.append(world.visitor().get("/health"))
        for page in pages:
            assert set(english_in(page.text)) <= {"lab"}, page.url
            assert '<html lang="ru"' in page.text
    with Marketplace(database) as market:
        assert market.language == language
        assert market.read(workers.consent_text).startswith("жжж")
    assert '"Zoom in"' not in script("crowd-html-elements.js", language)


def test_a_change_of_language_does_not_ask_for_consent_again(tmp_path):
    with World(migrated(tmp_path / "market.db", "market"), language=Language("ar")) as world:
        ada = world.worker()
        assert '<html lang="ar" dir="rtl">' in ada.get("/").text
        world.market.set_language(Language("de"))
        assert "<title>HITs</title>" in ada.get("/").text


@pytest.mark.parametrize(
    ("code", "minutes", "words"),
    [
        ("en", 61, "1 hour 1 minute"),
        ("de", 0, "0 Sekunden"),
        ("fr", 0, "0 seconde"),
        ("pt-BR", 2, "2 minutos"),
        ("zh", 2, "2 分钟"),
        ("ar", 2, "دقيقتان"),
        ("ar", 5, "5 دقائق"),
        ("ar", 11, "11 دقيقة"),
    ],
)
def test_plural_forms(code, minutes, words):
    assert duration(find_language(code), 60 * minutes) == words


def test_an_own_catalogue_overrides_some_texts_and_replaces_open_hits(tmp_path):
    file = tmp_path / "campaign.yaml"
    file.write_text(
        "{name: n, items: i.csv, controls: c.csv, budget: 1,"
        " task: {title: T, labels: [a, b], language: de}}"
    )
    before = terms_of(load_campaign(file))
    (tmp_path / "de.po").write_bytes(b'\xef\xbb\xbfmsgid "Submit"\r\nmsgstr "100% fertig"\r\n')
    assert api.catalogue("de", tmp_path).untranslated == 0
    campaign = load_campaign(file)
    assert campaign.language.gettext("Submit") == "100% fertig"
    assert campaign.language.gettext("Save") == "Speichern"
    assert terms_of(campaign) != before

    file.write_text(file.read_text().replace("language: de", "language: it"))
    with pytest.raises(PipelineError, match=f"mturk-pipeline catalogue it {tmp_path}`"):
        load_campaign(file)
    assert api.catalogue("it", file).untranslated == len(marked())
    assert load_campaign(file).language.gettext("Save") == ENGLISH.gettext("Save") == "Save"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'msgid "Card %(letter)s"\nmsgstr "Karte %(brief)s"', r"line 1.*%\(brief\)s"),
        (b'msgid "Your order: {cards}"\nmsgstr "Folge"', r"\{cards\}"),
        (b'msgid "Save"\nmsgstr Sichern', "line 2 cannot be read"),
        (b'msgid "Save"\nmsgstr "a\x00"', "control character"),
        (b'msgid "Close"\nmsgstr "Schlie\xdfen"', "UTF-8"),
        (b'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=1/n;\\n"', "not a gettext"),
        (b"#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=range(7),
)
def test_a_faulty_catalogue_is_refused(content, message, tmp_path):
    (tmp_path / "de.po").write_bytes(content)
    with pytest.raises(PipelineError, match=f"de.po: .*{message}"):
        find_language("de", tmp_path)
