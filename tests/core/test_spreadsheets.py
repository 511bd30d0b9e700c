import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.core.errors import BadInputError
from overread.core.spreadsheets import SheetRow, read_sheet

CELL = st.text('abé|,;\t" 1', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(CELL, CELL), max_size=5),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Export, March\n\n", "sep=;\n"]),
    header=st.sampled_from([("Patient ID", "Label"), ("patient_id ", " LABEL")]),
    zipped=st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, rows, separator, encoding, ending, title, header, zipped
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([("extra", *header), *(("x", *row) for row in rows), ("", "", "")])
    data = (title + text.getvalue()).encode(encoding)
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    path.write_bytes(gzip.compress(data) if zipped else data)
    assert [
        (row["Patient ID"], row["Label"]) for row in read_sheet(path, ["Patient ID", "Label"])
    ] == rows


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"id,other\n1,2\n", "no column 'label'"),
        (b"", "no column 'id'"),
        (b"id,label,Label\n", "two columns named 'label'"),
        (b"PK\x03\x04...", "save it as CSV"),
        (b'id,label\n1,"a\n2,b\n3,c\n', "unclosed quote"),
        (gzip.compress(b"id,label\n1,2\n", mtime=0)[:-6], "cannot be read"),
    ],
)
def test_an_unusable_table_names_the_cause(tmp_path, data, cause):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(BadInputError, match=cause):
        list(read_sheet(tmp_path / "t.csv", ["id", "label"]))


@pytest.mark.parametrize(
    ("text", "value"),
    [("12.5", 12.5), ("12,5", 12.5), ("-1,0", -1), ("1e2", 100), ("\u2212\uff12", -2)],
)
def test_a_decimal_comma_is_a_decimal_point(text, value):
    assert SheetRow("t", 2, {"x": text}).number("x") == value


@pytest.mark.parametrize("text", ["1,024", "nan", "inf", "", "12 px"])
def test_a_doubtful_number_is_refused_with_its_line(text):
    with pytest.raises(BadInputError, match="line 2: x is"):
        SheetRow("t", 2, {"x": text}).number("x")


def test_an_id_that_a_spreadsheet_has_rounded_is_refused():
    assert SheetRow("t", 2, {"id": "50000001.0"}).whole_number("id") == 50000001
    with pytest.raises(BadInputError, match="plain digits"):
        SheetRow("t", 2, {"id": "5.00E+07"}).whole_number("id")
