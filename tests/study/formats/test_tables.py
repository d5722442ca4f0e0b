import gzip
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.errors import InputError
from study.formats.tables import plain_spelling, read_table, write_table

CLEAN = "word,size\nMöhre,1.5\nnull,-2\nNA,\n"
SAVED_AS = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "german excel": CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "title and gaps": f"My list, version 2\n\n{CLEAN.replace('null', chr(10) + ',' + chr(10) + 'null')}\n\n".encode(),
    "loose header": CLEAN.replace("word,size", " Word , SIZE,").encode(),
    "separator line": f"sep=,\n{CLEAN}".encode(),
}


def read(tmp_path, data, name="t.csv", **options):
    (tmp_path / name).write_bytes(data)
    return read_table(tmp_path / name, **{"required": ["word", "size"]} | options)


def assert_clean(table):
    assert table.text("word").tolist() == ["Möhre", "null", "NA"]
    assert table.numbers("size") == pytest.approx([1.5, -2, np.nan], nan_ok=True)


@pytest.mark.parametrize("as_text", [None, ["word"]])
@pytest.mark.parametrize("form", SAVED_AS)
def test_file_as_people_save_it_gives_the_clean_result(tmp_path, form, as_text):
    assert_clean(read(tmp_path, SAVED_AS[form], as_text=as_text))


def test_gzip_and_the_right_sheet_of_a_workbook_are_read(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz"))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["see the next sheet"]}).to_excel(book, sheet_name="notes")
        frame = pd.DataFrame({"word": ["Möhre", "null", "NA"], "size": [1.5, -2, None]})
        frame.to_excel(book, sheet_name="list", startrow=2)
    assert_clean(read_table(tmp_path / "t.xlsx", required=["word", "size"]))


def test_mapped_column_wins_over_one_that_has_our_name(tmp_path):
    table = read(tmp_path, b"word,Wort,size\n1,a,2\n", columns={"word": "wort"})
    assert table.text("word").tolist() == ["a"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no table"),
        (b"word,size\n", "no rows"),
        (b"word,sise\na,1\n", 'row 1: no column is named "size".*Did you mean "sise"'),
        (b"word,size,Size\na,1,2\n", "two columns"),
        (b"title\n\nword,size\na,1\n\nb,big\n", 'row 6: "big" in column "size" is not a number'),
        (b"word,size\na,1\nb,1,5\n", "row 3: there are more cells"),
        (b"word,size\na,1\nb,1,5,6,7\n", "row 3: .*more cells"),
        (b'word,size\na,1\n"b,1\nc,2\n', "row 3: a quotation mark"),
        (b'word,size\na,"1,234"\n', "decimals or thousands"),
        (b"word,size\na,inf\n", "not a finite number"),
    ],
)
def test_bad_table_is_refused_with_its_place(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data).numbers("size")


@given(
    st.lists(st.text('=+-@ab1",;\tß ', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_written_text_comes_back_and_never_starts_a_formula(tmp_path_factory, texts, number):
    path = tmp_path_factory.getbasetemp() / "written.tsv"
    write_table(path, pd.DataFrame({"word": texts, "size": number}))
    table = read_table(path, required=["word", "size"])
    assert table.text("word").tolist() == texts
    assert (table.numbers("size") == number).all()
    assert not table.cells.word.str.match(r"[=@]|[+-].*[ab=]").any()


@pytest.mark.parametrize(("last", "rows"), [("Total;7,5", 3), ("Mittelwert;2,5", 3), ("total;9", 4), ("Tal;7,5", 4)])
def test_last_row_is_dropped_only_where_it_is_called_a_summary_and_is_one(tmp_path, last, rows):
    (tmp_path / "t.csv").write_text(f"word;count\na;1\nb;2,5\nc;4\n{last}\n", encoding="utf-8")
    assert len(read_table(tmp_path / "t.csv", required=["word"]).cells) == rows


def test_workbook_gives_the_sheet_with_our_columns_and_names_a_failed_formula(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"About": ["this study"]}).to_excel(workbook, sheet_name="Read me", index=False)
        pd.DataFrame({"amplitude": [1.5, "#DIV/0!"]}).to_excel(workbook, sheet_name="Data", index=False)
    with pytest.raises(InputError, match='row 3: "#DIV/0!" in column "amplitude" is not a number'):
        read_table(tmp_path / "t.xlsx", optional=["amplitude"]).numbers("amplitude")


@pytest.mark.parametrize("twin", ["p1", "P1.", "Ｐ1"])
def test_labels_that_could_be_one_or_two_are_refused(tmp_path, twin):
    (tmp_path / "t.csv").write_text(f"subject\nP1\n{twin}\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"row 3: .* differs only in case or typing"):
        read_table(tmp_path / "t.csv").refuse_two_spellings("subject")


def test_stray_cell_in_a_workbooks_far_corner_plays_no_part(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["A2"], workbook.active["XFD100000"] = "word", "Möhre", "x"
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", required=["word"]).text("word").tolist() == ["Möhre"]


def test_last_word_is_kept_even_if_it_is_mean_and_of_the_mean_length(tmp_path):
    (tmp_path / "t.csv").write_text("word,category,length\nsad,mood,3\nhappy,mood,5\nmean,mood,4\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv").text("word").tolist() == ["sad", "happy", "mean"]


def test_words_that_differ_in_a_sharp_s_are_not_one_spelling():
    assert plain_spelling("Maße.") == plain_spelling("maße") != plain_spelling("Masse")


@pytest.mark.parametrize(
    ("language", "page", "words"),
    [
        ("tr", "cp1254", ["baykuş", "bıçak"]),
        ("pl", "cp1250", ["żółw", "łyżka"]),
        ("ru", "cp1251", ["сова", "нож"]),
        ("he", "cp1255", ["ינשוף", "סכין"]),
        ("zh-TW", "cp950", ["貓頭鷹", "刀"]),
        ("ja", "cp932", ["ふくろう", "包丁"]),
        ("de", "cp1252", ["Möwe", "Spieß"]),
    ],
)
def test_the_language_says_which_code_page_a_file_may_be_in(tmp_path, language, page, words):
    for encoding in (page, "utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "t.csv").write_text("\n".join(["word", *words]), encoding=encoding)
        assert read_table(tmp_path / "t.csv", language=language).text("word").tolist() == words, encoding
