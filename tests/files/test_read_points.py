import gzip

import pytest

from satclust.errors import InputError
from satclust.files.points import read_points

PLAIN = "id,x,y\n007,1.5,-2\nNA,1200.25,4\nZoë,0.5,6\n"
VALUES = [[1.5, -2], [1200.25, 4], [0.5, 6]]
FORMS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "spaces": " " + PLAIN.replace(",", "   "),
    "padding": PLAIN.replace(",", "  , "),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.strip(),
    "empty rows": PLAIN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "titles": "Sites of the north\nExported today,,\n\n" + PLAIN,
    "comment": "# sites, all of them, as surveyed, twice\n" + PLAIN,
    "declared delimiter": "sep=;\n" + PLAIN.replace(",", ";"),
    "thousands": PLAIN.replace("1200.25", '"1,200.25"'),
    "dotted thousands": "id;x;y\n007;1,5;-2\nNA;1.200,25;4\nZoë;0,5;6\n",
    "quoted decimal commas": 'id,x,y\n007,"1,5",-2\nNA,"1 200,25",4\nZoë,"0,5",6\n',
    "R's row names": '"x" "y"\n"007" 1.5 -2\n"NA" 1200.25 4\n"Zoë" .5 6e0\n'.replace("007", "a"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_points(save, form):
    points = read_points(save(FORMS[form]), id="1" if form.startswith("R") else "id")
    assert points.values.tolist() == VALUES
    assert points.columns == ["x", "y"]
    assert points.ids == ["a" if form.startswith("R") else "007", "NA", "Zoë"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ids", [["é"], ["µm", "€", "Zoë"], ["José", "Weiß", "Müller"]])
def test_accents_in_short_files(save, encoding, ids):
    text = "id,x\n" + "".join(f"{name},1\n" for name in ids)
    assert read_points(save(text, encoding=encoding), id="id").ids == ids


def test_an_accent_far_down_a_windows_file(save):
    text = "id,x\n" + "".join(f"p{n},1\n" for n in range(5000)) + "Zoë,2\n"
    assert read_points(save(text, encoding="cp1252"), id="id").ids[-1] == "Zoë"


def test_a_named_encoding(save):
    path = save("id,x\nŁódź,1\n", encoding="cp1250")
    assert read_points(path, id="id", encoding="cp1250").ids == ["Łódź"]


def test_gzip(save):
    path = save(gzip.compress(PLAIN.encode()), "data.csv.gz")
    assert read_points(path, id="id").values.tolist() == VALUES


def test_workbook(save_workbook):
    rows = [["Sites"], [], ["id", "x", "y"], ["007", 1.125, "2,5"], [8, 3, 4.25]]
    path = save_workbook(Notes=[["x"], [1]], Sites=rows)
    points = read_points(path, id="id", sheet="Sites")
    assert points.ids == ["007", "8"]
    assert points.values.tolist() == [[1.125, 2.5], [3, 4.25]]
    assert points.table.lines.tolist() == [4, 5]
    assert "--sheet" in read_points(path).table.notes[0]


def test_no_header(save):
    points = read_points(save("a,1.5,2\nb,3,4\n"), id="1")
    assert (points.columns, points.values.tolist()) == (["2", "3"], [[1.5, 2], [3, 4]])
    assert "--header" in points.table.notes[0]


def test_one_column(save):
    assert read_points(save("net weight\n1\n2\n")).values.tolist() == [[1], [2]]


def test_a_first_line_of_dimensions(save):
    assert read_points(save("2 2 5\n1 2\n3 4\n")).values.tolist() == [[1, 2], [3, 4]]


def test_columns_are_chosen_by_name_or_number(save):
    points = read_points(save(PLAIN), columns=["Y", "2"])
    assert (points.columns, points.values[0].tolist()) == (["y", "x"], [-2, 1.5])


def test_a_row_of_totals_is_no_point_unless_it_is_only_a_name(save):
    points = read_points(save(PLAIN + "Total,1202.25,8\n"), id="id")
    assert points.values.tolist() == VALUES and "row 5" in points.table.notes[0]
    assert read_points(save(PLAIN + "Total,3,8\n"), id="id").ids[-1] == "Total"


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("x;y\n1,234;2\n", {"decimal": ","}, [[1.234, 2]]),
        ("x;y\n1,234;2\n", {"decimal": "."}, [[1234, 2]]),
        ("x;y\n1.234;2,5\n", {}, [[1234, 2.5]]),
        ("x;y\n1.234;0.500\n", {}, [[1.234, 0.5]]),
        ("x,y\n1.234,2\n", {}, [[1.234, 2]]),
        ("0,1,2\n4,5,7\n", {"header": True}, [[4, 5, 7]]),
        ("0,1,2\n4,5,7\n", {"header": False}, [[0, 1, 2], [4, 5, 7]]),
        ("x\n1,5\n2,5\n", {"delimiter": ";"}, [[1.5], [2.5]]),
    ],
)
def test_doubts_are_settled_by_options_or_by_other_cells(save, text, options, values):
    assert read_points(save(text), **options).values.tolist() == values


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN, {}, "row 3, column 'id': 'NA' is not a number.*--ignore.*--id"),
        ("Title\n\nx,y\n1,2\n\n3,\n", {}, "row 6, column 'y': the cell is empty"),
        ('n,x\n"a\nb",1\nc,?\n', {"id": "n"}, "row 4, column 'x'"),
        ("x,y\n1,nan\n2,3\n", {}, "'nan' is not a number"),
        ("x,y\n1,1_0\n2,3\n", {}, "'1_0' is not a number"),
        ("x,y\n1,1e999\n", {}, "infinite"),
        ("id,x\na,1\nb,2\na,3\n", {"id": "id"}, "row 4, column 'id'.*also in row 2"),
        ("id,x\na,1\n,2\n", {"id": "id"}, "row 3.*id is empty"),
        (PLAIN, {"ignore": ["z"]}, "no column 'z'.*--ignore.*id, x, y"),
        ("x,x\n1,2\n", {"columns": ["x"]}, "several columns named 'x'.*1 or 2"),
        (",x,y\n0,1,2\n1,3,4\n", {}, "column 1 has no heading.*--ignore 1"),
        ("x;y\n1,234;2\n", {}, "row 2, column 'x'.*two ways.*--decimal"),
        ("x;y\n1.234;2\n", {}, "two ways"),
        ("x;y\n1,5;2.5\n", {}, "row 2, column 'y'.*--decimal"),
        ("0,1,2\n4,5,7\n", {}, "--header or --no-header"),
        ("land,2019,2020\nfr,1,2\nde,3,4\n", {"id": "1"}, "--header or --no-header"),
        ("1.5,NA\n2,3\n4,5\n", {}, "--header or --no-header"),
        ("x\n1,5\n2,5\n", {}, "--delimiter"),
        ("x,y\n1,2\n1,5,3\n4,5\n", {"columns": ["x"]}, "row 3.*more cells"),
        ('x,n\n1,a\n2,"b\n3,c\n', {"ignore": ["n"]}, "row 3.*not closed"),
        ("x,y\n", {}, "no points"),
        ("\n,\n", {}, "is empty"),
        (b"PK\x03\x04\0\0\x81", {}, "cannot be read as text"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(save, text, options, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read_points(save(text), **options)


@pytest.mark.parametrize("name", ["data.xlsx", "data.csv.gz"])
def test_a_damaged_or_missing_file(save, name):
    path = save(PLAIN, name)
    for unreadable in (path, path.parent / "absent" / name):
        with pytest.raises(InputError, match=name):
            read_points(unreadable)


NAMES = {
    "cp1250": ["Łódź Kraków Gdańsk Wrocław", "Plzeň Přerov Třebíč Děčín"],
    "cp1251": ["Москва Казань Омск"],
    "cp1252": ["Köln München Düsseldorf Gießen", "Ærø São Müller"],
}


@pytest.mark.parametrize("encoding", NAMES)
@pytest.mark.parametrize("plain_rows", [0, 5000])
def test_text_as_excel_saves_it(save, encoding, plain_rows):
    """Words are read rightly, or else the message shows how each code page would read them."""
    for names in map(str.split, NAMES[encoding]):
        text = "id;x\r\n" + "".join(f"{name};1\r\n" for name in [*range(plain_rows), *names])
        path = save(text, encoding=encoding)
        if names[0] == "Ærø" or (plain_rows and names[0] != "Köln"):
            with pytest.raises(InputError, match=f"--encoding {encoding} for '{names[0]}"):
                read_points(path, id="id")
        else:
            points = read_points(path, id="id")
            assert points.ids[plain_rows:] == names and "--encoding" in points.table.notes[0]
        assert read_points(path, id="id", encoding=encoding).ids[plain_rows:] == names


@pytest.mark.parametrize(
    "cell", ["charset=windows-1252", "<meta charset=cp1251>", "GIF89a", "~{a~}"]
)
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_valid_utf_8_is_always_utf_8(save, cell, named):
    path = save(f"{cell},id,x\n{cell},Zoë,1\n,Åsa,2\n")
    assert read_points(path, id="id", columns=["x"], encoding=named).ids == ["Zoë", "Åsa"]


def test_arff(save):
    text = (
        "% Sites\n@RELATION sites\n@attribute 'site name' string\n@attribute x INTEGER\n"
        "@attribute day date 'yyyy-MM-dd'\n@attribute class { a, b}\n\n@data\n"
        "'Zoë, north',1.5,2021-03-14,?\n% gap\n007, 2, ?, b\n{0 c, 3 a}\n"
    )
    points = read_points(save(text, "data.arff"), id="site name", columns=["x"])
    assert (points.ids, points.values.tolist()) == (["Zoë, north", "007", "c"], [[1.5], [2], [0]])
    with pytest.raises(InputError, match="row 11, column 'x': the cell is empty"):
        read_points(save(text.replace(" 2,", " ?,"), "data.arff"), columns=["x"])
    with pytest.raises(InputError, match="not valid ARFF"):
        read_points(save(text + "1,2\n", "data.arff"))


def test_large_whole_numbers_are_exact_or_refused(save):
    text = "t,x\n1700000000000000001,1\n1 700 000 000 000 000 050,2\n"
    assert read_points(save(text)).values[:, 0].tolist() == [17 * 10**17 + 1, 17 * 10**17 + 50]
    with pytest.raises(InputError, match=r"row 2, column 't'.*lose digits"):
        read_points(save(text.replace(",2", ",2.5")))


def test_serial_numbers_and_earlier_labels_are_no_coordinates(save):
    path = save("site_id,x,cluster\n1,5,0\n2,6,1\n")
    assert read_points(path).columns == ["x"]
    assert read_points(path, columns=["site_id"]).values.tolist() == [[1], [2]]


def test_a_roster_has_no_coordinates(save):
    points = read_points(save("name\nAna Li\nBo van Ek\n"))
    assert (points.columns, points.ids) == ([], ["Ana Li", "Bo van Ek"])
    with pytest.raises(InputError, match="--header or --no-header"):
        read_points(save("Ana\nBo\n"))
    with pytest.raises(InputError, match="'5 km' is not a number"):
        read_points(save("name,far\nAna,5 km\nBo,6 km\n"), id="name")


TEXTS = [
    ["7B", "7B", "8A"],
    ["2024/01/05 10:22:31", "2024/01/05 10:25:01", "2024/01/06 9:00:00"],
    ["05.01.2024", "06.01.2024", "07.01.2024"],
    ["+44 20 1234", "+44 207 123 456", "07911123456"],
    ["1. Never", "2. Often", "1. Never"],
    ["", "call on 3 May", "2nd try"],
]


@pytest.mark.parametrize("cells", TEXTS)
def test_text_is_no_coordinate(save, cells):
    rows = list(zip(["Ana Li", "Bo", "Cy"], cells, ["1", "2", "x"], strict=True))

    def saved(*columns):
        lines = [("who", "answer", "size"), *rows]
        return save("".join(",".join(line[at] for at in columns) + "\n" for line in lines))

    roster = read_points(saved(0, 1), header=not cells[0] or None)
    assert (roster.columns, roster.ids) == ([], ["Ana Li", "Bo", "Cy"])
    with pytest.raises(InputError, match="row 4, column 'size'"):
        read_points(saved(0, 1, 2))
    del rows[2]
    points = read_points(saved(0, 1, 2), id="who")
    assert points.columns == ["size"] and "'answer'" in points.table.notes[0]


def test_a_form_is_named_by_its_people_and_not_by_its_timestamps(save):
    text = "Timestamp,Your name,Phone\n1/5/2024 10:22,Ana,5551234567\n1/5/2024 10:25,Bo,555-1234\n"
    points = read_points(save(text))
    assert (points.ids, points.columns) == (["Ana", "Bo"], [])


def test_a_roster_with_no_header_keeps_its_first_row(save):
    with pytest.raises(InputError, match="may be a header or a point"):
        read_points(save("Ana,7B\nBo,7A\nCy,7B\n"))


@pytest.mark.parametrize("cells", [("5 km", "7 km"), ("$5", "$1,200"), ("5%", "")])
def test_amounts_are_not_left_aside(save, cells):
    with pytest.raises(InputError, match="row 2, column 'y'"):
        read_points(save('x,y\n1,"{}"\n2,"{}"\n'.format(*cells)))


def test_a_matrix_is_not_taken_for_points(save):
    with pytest.raises(InputError, match="--distances"):
        read_points(save("town,Oslo,Bergen\nOslo,0,305\nBergen,305,0\n"))


@pytest.mark.parametrize(
    "top", ["Class list,Spring term\nName,Class,Sex", "Teacher:,Mrs Lee\nName,Class,Sex"]
)
def test_a_title_of_two_cells_is_no_header(save, top):
    points = read_points(save(f"{top}\nAnn,7B,f\nBob,7A,m\nCy,10,m\nDi,7B,f\n"))
    assert (points.ids, points.used) == (["Ann", "Bob", "Cy", "Di"], [])


def test_a_remark_that_is_a_number(save):
    points = read_points(save("x,y,note\n1,2,new\n3,4,5\n5,6,call back\n"))
    assert points.columns == ["x", "y"]
