import textwrap

import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.documents.components import TermFinder, read_components
from mturk_pipeline.documents.items import ItemMaker
from mturk_pipeline.documents.masking import mask_item
from mturk_pipeline.documents.reading import Document
from mturk_pipeline.documents.settings import DocumentSettings
from tests.campaign.samples import assert_each, problems, write

REPORT = """\
HISTORY: Ear pain.
Smoker: no

FINDINGS: The scutum is blunted but the ossicles are intact. No fluid. The canal is clear.

IMPRESSION:
1. Blunted scutum.
2. No fluid.
"""


def items(text, **settings):
    maker = ItemMaker(DocumentSettings(**settings))
    return [each.original for each in maker.occurrences_in(Document("r1", text))]


def texts(text, **settings):
    return [item.text for item in items(text, **settings)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Roe saw a 3.5 cm mass, e.g. in the apex.", "It is approx. 2 cm deep.", "No more."],
        ["Scar vs. fluid (see Fig. 2).", "Take 5 mg p.o. daily.", "Is it new?", "Yes!"],
        ["It measures 5 mm.", "The rest is clear.", "A fracture at T12.", "no acute disease."],
        ['A 5" nail.', "It is the patient's.", 'A 3" one.'],
        ["Acct no. 4482913 is closed.", "Lungs: clear.", "Heart: normal."],
        ["A 0.3 cm. polyp, as in para. 2.", "Tel. 4432 is busy.", "Im 2. Segment eine Zyste."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert texts(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("IMPRESSION: 1. Big heart. 2. No fluid. 3) Scar.", ["Big heart.", "No fluid.", "Scar."]),
        ("1) Big heart\n2) no fluid\n- Scar\n• Cyst", ["Big heart", "no fluid", "Scar", "Cyst"]),
        ("Findings\nHeart normal\nLungs clear", ["Heart normal", "Lungs clear"]),
        ("**Findings:** A cyst.\n**Impression**: No fluid.", ["A cyst.", "No fluid."]),
        ("LUNGS:\nClear.\nNO ACUTE DISEASE", ["LUNGS: Clear.", "NO ACUTE DISEASE"]),
        ("Technique: CT. Findings: A cyst.There is fluid.", ["CT.", "A cyst.", "There is fluid."]),
        ("A well-\r\ndefined cyst, seen by Dr.\r\nRoe.", ["A well-defined cyst, seen by Dr. Roe."]),
        (
            "检查所见：心脏大小正常，\n约3.5厘米。肺部清晰！",
            ["心脏大小正常，约3.5厘米。", "肺部清晰！"],
        ),
        ("结论：\n1、心脏增大\n2、未见积液", ["心脏增大", "未见积液"]),
        ("结论：1.肝囊肿。2.脾脏约3.5厘米。", ["肝囊肿。", "脾脏约3.5厘米。"]),
        ("I left.\nQ. Why?\nA. The cost.", ["I left.", "Q. Why?", "A. The cost."]),
        ("(a) Rent\n(iv) Repairs", ["Rent", "Repairs"]),
        ("No hydro\xad\nnephrosis.", ["No hydronephrosis."]),
        (" \n---\n", []),
    ],
)
def test_headings_lists_and_line_breaks_are_no_part_of_a_sentence(text, sentences):
    assert texts(text) == sentences


@pytest.mark.parametrize("width", range(31, 100, 4))
def test_hard_wrapping_changes_no_sentence(width):
    sentences = [
        "The left Eustachian tube and the CT appearance of the Prussak space are as on image 14.",
        "There is a 2.5 mm focus next to the Koerner septum, which is new since the last MRI.",
        "The findings are in keeping with the history of Meniere disease, as in series 3.",
    ] * 2
    wrapped = textwrap.fill(" ".join(sentences), width)
    assert texts(wrapped) == sentences
    assert texts("A long title " * 12 + "\n\n" + wrapped)[1:] == sentences


@pytest.mark.parametrize(
    "text",
    ["Dr. Hartley: It is clear.", "Seen by Dr. Hartley: clear.", "Ask Dr.\nHartley: he knows."],
)
def test_a_name_before_a_colon_stays_with_its_title_and_is_masked(text):
    (found,) = ItemMaker(DocumentSettings()).occurrences_in(Document("r1", text))
    assert "[NAME]:" in found.shown.text
    assert "Hartley" not in repr(found.shown)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Signed by:\n\nZbigniew Wrona", ["Signed by: [NAME]"]),
        ("Clear.\n(02) 9374 4000 is hers.", ["Clear.", "[PHONE] is hers."]),
        ("Ask Dr. Roe\nLungs: clear.", ["Ask [NAME]", "Lungs: clear."]),
        ("Physician:\n\nClinical History\nCough.", ["Physician:", "Cough."]),
    ],
)
def test_a_line_break_neither_hides_an_identifier_nor_adds_to_it(text, shown):
    found = ItemMaker(DocumentSettings()).occurrences_in(Document("r1", text))
    assert [each.shown.text for each in found] == shown


def test_leaving_out_one_speaker_keeps_the_other():
    text = "I: so tell me why it was that you never went back to the clinic\nAmara: The cost."
    assert texts(text, skip_sections="I") == ["Amara: The cost."]


@pytest.mark.parametrize(
    ("text", "about_liver"),
    [
        ("FINDINGS:\nLiver: Big. A mass.\nSpleen: Small. A cyst.", ["Liver: Big.", "A mass."]),
        ("Liver: Big. The heart is small.\n\nA cyst.", ["Liver: Big."]),
        ("## Liver\nBig.\n\nA mass.\n## other\nA cyst.", ["Big.", "A mass."]),
        ("- Polyp.\nB. Liver, biopsy:\n- Fibrosis.", ["B. Liver, biopsy:", "Fibrosis."]),
        ("The liver is big. A mass.", ["The liver is big."]),
    ],
)
def test_a_sentence_that_names_no_component_is_about_the_one_in_its_label(text, about_liver):
    found = items(text, components={"liver": ("liver",), "heart": ("heart",)})
    assert [each.text for each in found if each.component == "liver"] == about_liver


def test_a_paragraph_of_any_length_is_split():
    assert texts("The left lung is clear. " * 500) == ["The left lung is clear."] * 500


@given(st.lists(st.sampled_from([*'\n\n  .:-"(1。#', "lung", "Dr", "Roe", "FINDINGS", "心"])))
def test_any_text_gives_items_that_are_found_in_their_context(pieces):
    for item in items("".join(pieces)):
        for shown in (item, mask_item(item)):
            assert shown.text.strip()
            assert shown.text in (shown.context or shown.text)


def test_sections_are_left_out_with_what_is_below_them():
    skip = ("history", "Impression:")
    findings = "The scutum is blunted but the ossicles are intact. No fluid. The canal is clear."
    assert " ".join(texts(REPORT, skip_sections=skip)) == findings
    assert texts(REPORT, skip_sections=skip, unit="document") == [f"FINDINGS:\n\n{findings}"]
    assert texts(REPORT, skip_sections="history")[0].startswith("The scutum")
    assert texts(REPORT, unit="paragraph")[1:] == [findings, "Blunted scutum.\nNo fluid."]


def test_a_section_that_is_left_out_ends_at_a_heading_of_any_name():
    text = "HISTORY\nCough.\n\nRIGHT EAR\nClear."
    assert texts(text, skip_sections=("history",)) == ["RIGHT EAR", "Clear."]


def test_an_item_is_a_sentence_and_a_component_with_its_context():
    components = {"scutum": ("scutum",), "ossicles": ("ossicle",), "cochlea": ("cochlea",)}
    maker = ItemMaker(DocumentSettings(components=components, context=1, skip_sections=("Plan",)))
    documents = [Document("r1", REPORT, {"ward": "3"}), Document("r2", "Clear.")]
    found = [each.original for each in maker.occurrences(documents)]
    assert [(each.component, each.columns["section"]) for each in found] == [
        ("scutum", "FINDINGS"),
        ("ossicles", "FINDINGS"),
        ("scutum", "IMPRESSION"),
    ]
    assert found[0].context == f"FINDINGS:\n\n{found[0].text} No fluid."
    assert (found[0].document, found[0].columns["ward"]) == ("r1", "3")
    assert_each(list(maker.notes()), ("'cochlea'",), ("1 of 2 documents", "'r2'"), ("'Plan'",))
    assert DocumentSettings.model_validate_json(maker.settings.model_dump_json()) == maker.settings
    assert {item.context for item in items(REPORT, context=0)} == {""}


def test_ids_are_unique_and_survive_added_or_reordered_documents():
    def ids(*documents):
        return [item.id for item, _ in ItemMaker(DocumentSettings()).occurrences(documents)]

    before = ids(Document("a", REPORT), Document("b", REPORT))
    after = ids(Document("c", "New."), Document("b", REPORT), Document("a", "New.\n\n" + REPORT))
    assert len(set(before)) == len(before) == 14
    assert set(before) < set(after)


@pytest.mark.parametrize(
    ("term", "text", "mentions"),
    [
        ("rib", "RIBS, a rib's edge, no cribriform ribbon", ["RIBS", "rib"]),
        (
            "vertebra|bronchus|apex",
            "vertebrae, bronchi, apices",
            ["vertebrae", "bronchi", "apices"],
        ),
        ("opacity|sinus|tooth", "Opacities, sinuses, teeth", ["Opacities", "sinuses", "teeth"]),
        ("ossicles|arteries", "an ossicle or artery", ["ossicle", "artery"]),
        ("x-ray|loop of bowel", "X rays of loops of\nbowel", ["X rays", "loops of\nbowel"]),
        ("heart|heart valve", "the heart valves, the heart", ["heart valves", "heart"]),
        ("AIDS|mass", "an aid, as mas", []),
        ("Ménière|C++", "MÉNIÈRE in C, in c++", ["MÉNIÈRE", "c++"]),
        (
            "kidney|gallbladder",
            "Kid-neys, kidney-like, gall-bladder",
            ["Kid-neys", "kidney", "gall-bladder"],
        ),
        ("दिल|ตับ", "दिल्ली में दिल, ตับโต", ["दिल", "ตับ"]),
        ("心脏", "CT示心脏增大", ["心脏"]),
    ],
)
def test_a_term_is_found_as_whole_words_in_any_case_and_number(term, text, mentions):
    spans = TermFinder({"it": term.split("|")}).mentions(text).get("it", [])
    assert [text[start:end] for start, end in spans] == mentions


def test_components_are_read_from_rows_and_lists(tmp_path):
    path = write(tmp_path / "a.csv", "Component;Terms\nheart;heart | cardiac\nlung;\nHeart;cor\n")
    assert read_components(path) == {"heart": ("heart", "cardiac", "cor"), "lung": ("lung",)}
    assert read_components([{"component": "ear", "terms": ["a", "b"]}]) == {"ear": ("a", "b")}
    write(path, 'component,terms\nheart,"heart, cardiac"\n,lung\n')
    assert_each(problems(read_components, path), ("row 2", "Join terms by |"), ("row 3", "empty"))


@pytest.mark.parametrize(
    "parts",
    [
        ["The lungs are clear. No mass.", "Oak Clinic | Radiology | Page 1", "Big. Small."],
        ["Liver | big | A mass. A cyst.", "The lungs are clear. No mass."],
        ["Liver | Finding: A mass. A cyst.", "The lungs are clear. No mass."],
    ],
)
def test_a_tables_row_stays_whole_and_the_lines_around_it_are_split(parts):
    expected = [[each] if "|" in each else each.replace(". ", ".\n").split("\n") for each in parts]
    assert texts("\n".join(parts)) == [text for each in expected for text in each]


def test_one_bar_makes_no_table():
    assert texts("Good | would buy again. It came late.") == [
        "Good | would buy again.",
        "It came late.",
    ]


@pytest.mark.parametrize("name", ["Nguyễn", "Mu\u0308ller", "Hart\xadley"])
def test_a_name_is_masked_whole_all_through_however_its_letters_are_stored(name):
    text = f"Patient: Anna {name}\n\nThen {name} left."
    *_, last = ItemMaker(DocumentSettings()).occurrences_in(Document("r1", text))
    assert last.shown.text == "Then [NAME] left."


def test_terms_may_be_a_list_as_pandas_saves_one(tmp_path):
    path = write(tmp_path / "c.csv", "component,terms\nheart,\"['heart', 'cardiac']\"\n")
    assert read_components(path) == {"heart": ("heart", "cardiac")}
