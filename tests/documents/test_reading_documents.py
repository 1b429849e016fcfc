import docx
import pytest
from docx.oxml import OxmlElement
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from mturk_pipeline.documents.items import ItemMaker
from mturk_pipeline.documents.reading import Document, read_documents
from mturk_pipeline.documents.settings import DocumentSettings
from mturk_pipeline.errors import InputError
from tests.campaign.samples import assert_each, problems, write


def read(source, **options):
    return list(read_documents(source, **options))


def test_every_kind_of_file_gives_the_same_sentences(tmp_path):
    text = "Findings\nThe café-au-lait spot is\nunchanged.\nLungs: clear."
    write(tmp_path / "old" / "a.TXT", text.encode("cp1252"))
    figure = Figure()
    figure.text(0.1, 0.5, text)
    figure.savefig(tmp_path / "b.pdf")
    word = docx.Document()
    word.add_heading("Findings")
    paragraph = word.add_paragraph("The café-au-lait spot is ")
    for change, words in {"w:del": "new.", "w:ins": "unchanged."}.items():
        paragraph._p.append(tracked := OxmlElement(change))
        tracked.append(paragraph.add_run(words)._r)
    row = word.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Lungs:", "clear."
    word.save(tmp_path / "c.docx")
    for name in ("~$c.docx", ".DS_Store", "d.doc"):
        write(tmp_path / name, "")
    (tmp_path / "linked").symlink_to(tmp_path / "old")
    maker, notes = ItemMaker(DocumentSettings()), []
    found = {
        each.id: [item.text for item, _ in maker.occurrences_in(each)]
        for each in read_documents(tmp_path, notes=notes)
    }
    sentences = ["The café-au-lait spot is unchanged.", "Lungs: clear."]
    assert found == dict.fromkeys(["b.pdf", "c.docx", "old/a.TXT"], sentences)
    assert_each(notes, ("left out 2 files", "'d.doc'", "'linked'"))


def test_a_row_of_a_word_table_says_which_column_each_cell_is_in(tmp_path):
    word = docx.Document()
    rows = [("Part", "Wide", "Thick"), ("Aorta", "", "2 mm. Stable.")]
    for cells, is_bold in [(rows, True), (rows, False), ([("Surname", "Wrona")], False)]:
        for row, texts in zip(word.add_table(len(cells), len(cells[0])).rows, cells, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.paragraphs[0].add_run(text).bold = is_bold and texts == rows[0]
    layout = word.add_table(1, 1).cell(0, 0)
    layout.add_paragraph("other findings", "Heading 1")
    layout.add_paragraph("No cyst")
    layout.add_paragraph("No mass")
    row = layout._tc.getparent()
    for wrapper in ("w:sdt", "w:sdtContent") * 2:  # as in a form's repeating section
        row.addprevious(field := OxmlElement(wrapper))
        field.append(row)
    word.save(tmp_path / "a.docx")
    found = ItemMaker(DocumentSettings()).occurrences(read(tmp_path))
    assert [each.shown.text for each in found] == [
        "Part | Wide | Thick",
        "Part: Aorta | Thick: 2 mm. Stable.",
        "Part | Wide | Thick",
        "Aorta | | 2 mm. Stable.",
        "Surname: [NAME]",
        "No cyst",
        "No mass",
    ]


def test_a_ligature_in_a_pdf_is_read_as_its_letters(tmp_path):
    figure = Figure()
    figure.text(0.1, 0.5, "Di\ufb00use \ufb01brosis.")
    figure.savefig(tmp_path / "a.pdf")
    assert read(tmp_path)[0].text == "Diffuse fibrosis."


def test_a_scan_and_damaged_files_are_refused_by_name(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.pdf")
    write(tmp_path / "b.pdf", "%PDF-1.4")
    write(tmp_path / "c.docx", "text")
    write(tmp_path / "d.txt", "a" * 1_000_001)
    assert_each(
        problems(read, tmp_path),
        ("a.pdf", "a scan"),
        ("b.pdf", "damaged"),
        ("c.docx", "damaged"),
        ("d.txt", "limit"),
    )


def test_a_folder_without_documents_is_refused(tmp_path):
    assert_each(problems(read, tmp_path), ("no .txt, .docx or .pdf",))


def test_a_table_is_read_as_a_stream_with_its_problems_last(tmp_path):
    documents = read_documents(
        write(tmp_path / "a.csv", "ID,Report,ward\nr1,Clear.,3\nr1,Big.,4\n")
    )
    assert next(documents) == Document("r1", "Clear.", {"ward": "3"})
    with pytest.raises(InputError, match="row 3: the id 'r1' is already used in row 2"):
        next(documents)


def test_without_ids_a_document_is_named_by_its_text():
    rows = [{"note": "One."}, {"note": "Two."}, {"note": "One."}]
    one, two, again = (each.id for each in read(rows, text_column="note"))
    assert again == f"{one}-2"
    assert read(rows[1:], text_column="note")[0].id == two
    assert_each(problems(read, rows), ("no 'text' column", "'note'"))


def test_a_page_header_on_the_first_line_is_not_joined_to_its_first_word(tmp_path):
    with PdfPages(tmp_path / "a.pdf") as pdf:
        for text in ("Lungs are clear.", "Ribs are whole."):
            figure = Figure()
            figure.text(0.1, 0.5, "McKay Clinic")
            figure.text(0.1, 0.5, text)
            pdf.savefig(figure)
    lines = ["McKay Clinic", "Lungs are clear.", "McKay Clinic", "Ribs are whole."]
    assert read(tmp_path)[0].text.splitlines() == lines
