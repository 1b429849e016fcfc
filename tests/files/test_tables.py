import json
import os
import re
import sys
import threading
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files import formats, tables
from mturk_pipeline.files.tables import read_table
from tests.campaign.samples import as_csv, assert_each, problems, workbook, write

HEADER = ["id", "text", "note"]
ROWS = [["007", 'Café, "au lait"; 5 µg', "NA"], ["1e3", "two\nlines", "null"]]


def read(path):
    table = read_table(path, HEADER)
    positions = [at for name in HEADER if (at := table.find(name)) is not None]
    rows = [[cells[at] for at in positions] for _, cells in table]
    table.raise_problems()
    return rows


CELLS = st.text(st.sampled_from("ab 0,;|\t\n\"'\\é€=#"), max_size=8)


@given(
    rows=st.lists(
        st.tuples(st.from_regex(r"[0-9a-z]{1,4}", fullmatch=True), CELLS, CELLS), min_size=1
    ),
    delimiter=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    above=st.lists(
        st.sampled_from([[], ["Ear study, 2024"], ["Text", "", ""], ["", "", ""]]), max_size=3
    ),
    respell=st.sampled_from([str, str.upper, "{} ".format]),
    gap=st.sampled_from([[], [[]], [["", "", ""]]]),
)
def test_however_a_table_was_saved_it_reads_as_the_clean_one(
    tmp_path_factory, rows, delimiter, newline, encoding, above, respell, gap
):
    if encoding == "cp1252":  # in which a run of symbols is taken for another encoding
        rows = [[re.sub("[é€]", "a", cell) for cell in row] for row in rows] + [
            ["1", "Café", "5 €"]
        ]
    lines = [*above, map(respell, HEADER), *gap, *rows, *gap]
    text = as_csv(lines, delimiter=delimiter, lineterminator=newline)
    path = write(tmp_path_factory.mktemp("saved") / "items.csv", text.encode(encoding))
    assert read(path) == [list(row) for row in rows]


@given(
    st.binary(max_size=60) | st.text('id,text\n"{}[]:\t\0', max_size=40).map(str.encode),
    st.sampled_from([b"", b"id,text\n", b"\xff\xfe", b"PK\x03\x04", b"PAR1\x15", b'{"id":']),
    st.sampled_from([".csv", ".txt", ".jsonl", ".xlsx", ".parquet"]),
)
def test_any_bytes_give_whole_rows_or_a_message(tmp_path_factory, content, start, suffix):
    path = write(tmp_path_factory.mktemp("any") / f"items{suffix}", start + content)
    try:
        table = read_table(path, HEADER)
        assert all(len(cells) == len(table.header) for _, cells in table)
    except InputError as error:
        assert str(error).startswith(str(path))


def test_every_format_gives_the_same_rows(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_csv(tmp_path / "a.csv")
    frame.to_csv(tmp_path / "a.txt", sep="\t", encoding="utf-16", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json", orient="records", indent=2)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    assert [read(path) for path in tmp_path.iterdir()] == [ROWS] * 6


def test_json_numbers_stay_as_typed_and_a_key_may_come_late(tmp_path):
    text = '{"id": 1e3, "text": null}\n\n{"id": 0.10, "text": "a", "note": true}\n'
    assert read(write(tmp_path / "a.jsonl", text)) == [["1e3", "", ""], ["0.10", "a", "true"]]


def test_a_workbooks_cells_read_as_they_are_shown(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[HEADER, [7, 2.0, date(2024, 1, 31)], [0.5]])
    book = openpyxl.load_workbook(path)
    book.active["A2"].number_format = "000"
    book.save(path)
    assert read(path) == [["007", "2", "2024-01-31"], ["0.5", "", ""]]


def test_the_sheet_with_the_table_is_found_or_can_be_named(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", about=[["Read me"]], one=[HEADER, ["1"]], two=[HEADER, ["2"]]
    )
    assert read(path)[0][0] == "1"
    assert "a.xlsx#SHEET" in read_table(path, HEADER).notes[0]
    assert read(f"{path}#Two")[0][0] == "2"
    assert_each(problems(read, f"{path}#three"), ("no sheet 'three'", "'about', 'one', 'two'"))


def test_a_txt_file_is_one_sentence_per_line(tmp_path):
    lines = ['"Clear," she said', "The note, text, and scan; all agree", "NA"]
    assert read(write(tmp_path / "a.txt", "\r\n\r\n".join(lines))) == [[line] for line in lines]


def test_a_txt_file_with_a_header_is_a_table(tmp_path):
    assert read(write(tmp_path / "a.txt", "text,ward\nClear.,3\n")) == [["Clear."]]


def test_data_that_hold_the_words_of_a_header_are_still_data(tmp_path):
    assert read(write(tmp_path / "a.csv", "text,kind\na,b\nnote,id\n")) == [["a"], ["note"]]


def test_empty_columns_that_a_spreadsheet_left_at_the_end_are_dropped(tmp_path):
    assert read(write(tmp_path / "a.csv", "text,,\nClear.,,\n")) == [["Clear."]]


def test_in_a_table_of_one_column_a_comma_is_text(tmp_path):
    assert read(write(tmp_path / "a.csv", 'text\na, b\n"c, d"\n')) == [["a, b"], ["c, d"]]


@pytest.mark.parametrize("cell", ['"Clear" she said', '"Clear', '5" long'])
def test_quotation_marks_are_text_in_a_tsv_written_without_quoting(tmp_path, cell):
    path = write(tmp_path / "a.tsv", f"id\ttext\n1\t{cell}\n2\tb\n")
    assert read(path) == [["1", cell], ["2", "b"]]


def test_a_space_after_each_comma_is_not_part_of_the_cell(tmp_path):
    assert read(write(tmp_path / "a.csv", 'id, text\n1, "a, b"\n')) == [["1", "a, b"]]


def test_files_joined_end_to_end_lose_their_second_header(tmp_path):
    part = "\ufeffid,text\n1,a\n"
    assert read(write(tmp_path / "a.csv", part * 2)) == [["1", "a"]] * 2


def test_every_bad_row_is_named_as_a_spreadsheet_numbers_it(tmp_path):
    text = 'Title\nid,text\n1,"two\nlines"\n2,a,b\n\n3\n4,"a"b\n' + "5,fine\n" * 600 + '6,"open\n'
    assert_each(
        problems(read, write(tmp_path / "a.csv", text)),
        ("a.csv, row 4:", "3 cells", "quotation marks around"),
        ("row 6:", "1 cell,"),
        ("row 7:", "quotation mark"),
        ("row 608:", "left open"),
    )


def test_bad_json_lines_are_named(tmp_path):
    text = '{"id": "a"}\n{"id": \n3\n' + "[" * 100_000
    assert_each(
        problems(read, write(tmp_path / "a.jsonl", text)), ("row 2",), ("row 3",), ("row 4",)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"id,text,text\n1,a,b", "headed 'text'"),
        ("id,text\n1,é ü\n".encode() + "2,é\n".encode("cp1252"), "a mixture of them"),
        (("id,text\n" + "1,é\n" * 40_000).encode() + b"2,\xe9\n", "a mixture of them"),
        ("id,text\n1,Сердце не увеличено\n".encode("cp1251"), "another encoding"),
        ("id,text\n1,心脏大小正常。\n".encode("gbk"), "another encoding"),
        ("id,text\n1,心臓は正常です。\n".encode("shift_jis"), "another encoding"),
        ("id,text\n1,a\n".encode("utf-32"), "another encoding"),
        (b"id,text\n1,some text\n2,a\0b\n", "or damaged"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"PK\x03\x04", "damaged"),
        (b"id,text\n1," + b"a" * 1_000_001, "limit of 1,000,000 characters"),
        (b"id," + b",".join(b"c%d" % n for n in range(2000)), "limit of 2,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, cause):
    assert_each(problems(read, write(tmp_path / "a.csv", content)), ("a.csv", cause))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    assert_each(problems(read, tmp_path / "a.csv"), ("a.csv", "no such file"))
    assert_each(problems(read, tmp_path), ("is a folder",))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = write(tmp_path / "a.csv", "id,text\n")
    os.truncate(path, tables.MAX_FILE_BYTES + 1)
    assert_each(problems(read, path), ("limit of 2,048 MB",))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=[HEADER])
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 1000)
    assert_each(problems(read, path), ("unpacked",))


def test_a_workbook_with_xml_entities_is_refused(tmp_path):
    with (
        zipfile.ZipFile(workbook(tmp_path / "a.xlsx", data=[HEADER])) as clean,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as changed,
    ):
        for name in clean.namelist():
            entity = b'<!DOCTYPE a [<!ENTITY e "x">]><worksheet '
            changed.writestr(name, clean.read(name).replace(b"<worksheet ", entity))
    assert_each(problems(read, tmp_path / "b.xlsx"), ("damaged",))


def test_a_file_that_is_wrong_throughout_is_given_up_on(tmp_path):
    assert len(problems(read, write(tmp_path / "a.csv", "id,text\n" + "1\n" * 5000))) == 1000


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = json.dumps({"id": "1", "text": "a"})
    threading.Thread(target=pipe.write_text, args=[content], daemon=True).start()
    assert read(pipe) == [["1", "a"]]


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=[HEADER])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(PipelineError, match=r"pip install '\.\[xlsx\]'"):
        read(path)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "text",
    [
        'id,text\na,"The kite rose.\nb,The boat sank.\nc,The nail is 5"\nd,The gate shut.\n',
        'id,text,note\n9,"Up.,x\n\n10,Down.",y\n11,Level.,z\n',
        'text,id\n"Up.,s1\nDown.",s2\n',
        'text\n"The kite rose.\nThe nail is 5"\nThe gate shut.\nIt rained.\n',
    ],
)
def test_a_stray_quotation_mark_swallows_no_rows(tmp_path, text, delimiter):
    path = write(tmp_path / "a.csv", text.replace(",", delimiter))
    assert_each(problems(read, path), ("row 2: a quotation mark opens",))


@pytest.mark.parametrize("cell", ["One.\nTwo.", "Dear Ann,\nyes, we can", "Costs:\nabout 1,200"])
def test_a_cell_of_several_lines_is_not_taken_for_rows(tmp_path, cell):
    assert read(write(tmp_path / "a.csv", f'id,text\n1,"{cell}"\n')) == [["1", cell]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 16_381, 40_000])
def test_accents_are_read_wherever_in_a_long_file_they_start(tmp_path, encoding, plain_rows):
    text = "id,text\n" + "1,a\n" * plain_rows + "2,Très bien né\n" * 10_000
    assert read(write(tmp_path / "a.csv", text.encode(encoding)))[-1] == ["2", "Très bien né"]


@pytest.mark.parametrize("cell", ["€bb", "1BaÉaÉ", "™", "CafÃ©"])
def test_valid_utf8_is_read_as_that_however_odd_it_looks(tmp_path, cell):
    assert read(write(tmp_path / "a.csv", f"text\n{cell}".encode())) == [[cell]]


def test_a_list_in_json_is_handed_on_as_its_json(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": [[0, 5, "é"]], "text": [], "note": {"p": 0.5}}')
    assert read(path) == [['[[0, 5, "é"]]', "[]", '{"p": 0.5}']]


def test_a_formula_gives_its_saved_value_or_is_named(tmp_path):
    rows = [HEADER, ["1", "=1+1"], ["2", "=2+2"], ["3", "=T(1)"]]
    saved = {
        rb"<f>1\+1</f><v ?(/>|></v>)": b"<f>1+1</f><v>2</v>",
        rb'(?<="B4")>': b' t="str">',
    }
    with (
        zipfile.ZipFile(workbook(tmp_path / "a.xlsx", data=rows)) as unsaved,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as changed,
    ):
        for name in unsaved.namelist():
            content = unsaved.read(name)
            for old, new in saved.items():
                content = re.sub(old, new, content)
            changed.writestr(name, content)
    table = read_table(tmp_path / "b.xlsx", HEADER)
    assert [cells[:2] for _, cells in table] == [["1", "2"], ["3", ""]]
    assert_each(table.problems, ("row 3", "formula in B3 has no saved value"))
