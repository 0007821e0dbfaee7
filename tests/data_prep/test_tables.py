import pytest

from am3_tf.inputs.class_names import read_class_names, read_descriptions
from am3_tf.inputs.tables import read_table
from data_prep.splits import read_split_file
from tests.helpers import refused


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "filename,label\na.jpg,x\nb.jpg,y",
        "\ufeffFilename;Label\r\na.jpg;x\r\n;\r\nb.jpg;y\r\n",
        'My list\n\nlabel\tnote\tfilename\nx\t\t"a.jpg"\n\n y \tblurry\tb.jpg\n',
        "filename, label\ra.jpg, x\rb.jpg, y",
    ],
)
def test_a_table_as_people_save_it(file, text):
    assert list(read_table(file(text), ("filename", "label"))) == [["a.jpg", "x"], ["b.jpg", "y"]]


@pytest.mark.parametrize(
    "text",
    [
        "n1 house finch, linnet\nn2 goose\nn3 lion",
        "n1\thouse finch, linnet\r\n\r\nN2\tgoose\r\n",
        '\ufeffBirds\nid,name\nn1,"house finch, linnet"\n,\nn2,goose,',
        "id;name\nn1;house finch, linnet\nn2;goose",
        "Name;Notes;Class\nhouse finch, linnet;checked;n1\ngoose;;n2",
        "class,name\nn1,house finch, linnet\nn2,goose",
        "n1 12 house finch, linnet\nn2 13 goose",
    ],
)
def test_class_names_as_people_save_them(file, text):
    assert read_class_names(file(text), ["n1", "n2"]) == {
        "n1": "house finch, linnet",
        "n2": "goose",
    }


@pytest.mark.parametrize(
    "text",
    [
        "n1 4 legs, and a seat",
        "n1,4\xa0legs, and a seat\nn2,",
        'Class;Name;Description\r\nn1;stool;"4 legs,\r\nand a seat"\r\nn2;goose;\r\n',
    ],
)
def test_descriptions_as_people_save_them(file, text):
    assert read_descriptions(file(text), ["n1", "n2"]) == {"n1": "4 legs, and a seat"}


def test_names_are_not_taken_for_descriptions(file):
    with refused("none called description"):
        read_descriptions(file("class,name\nn1,stool"), ["n1"])


@pytest.mark.parametrize("text", ['{"0": ["n1", "goose"]}', '{"n1": "goose"}'])
def test_class_names_as_json(file, text):
    assert read_class_names(file(text, "names.json"), ["n1"]) == {"n1": "goose"}


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("goose,n1", "utf-8", "No line .* starts with a class id"),
        ("n1,goose\nn1,lion", "utf-8", "Line 2 .* a second name"),
        ("n1,", "utf-8", "Line 1 .* no name"),
        ("n1,café", "cp1252", "not UTF-8"),
    ],
)
def test_unclear_class_names_are_refused(file, text, encoding, message):
    with refused(message):
        read_class_names(file(text, encoding=encoding), ["n1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,train\nb,val", "no header row"),
        ("class,split\na,train", "no split for b"),
        ("class,split\na,train\nb,", "Line 3"),
        ("class,split\na,train\nb,dev", "write train, val or test"),
        ("class,split\na,train\nb,val\nc,val", "'c', which has no folder"),
        ("class,split\na,train\nb,val\nA,Test", "a in both train and test"),
    ],
)
def test_unclear_splits_are_refused(file, text, message):
    with refused(message):
        read_split_file(file(text), ["a", "b"])


def test_descriptions_are_not_taken_for_names(tmp_path):
    (tmp_path / "a.csv").write_text("class,description\nfox,A red animal")
    with refused("none called name"):
        read_class_names(tmp_path / "a.csv", ["fox"])
