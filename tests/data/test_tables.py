import numpy as np
import pytest

from tf1_mnist import InputError, data

pytestmark = pytest.mark.unit

PIXELS = [f"pixel{n}" for n in range(784)]


@pytest.fixture
def rows(small_arrays):
    return np.column_stack([small_arrays[1][:14], small_arrays[0][:14].reshape(14, -1)]).tolist()


def write_table(path, rows, delimiter=",", newline="\n", encoding="utf-8"):
    text = "".join(delimiter.join(map(str, row)) + newline for row in rows)
    path.write_bytes(text.encode(encoding))
    return path


def convert_to_rows(images, labels):
    return np.column_stack([labels, images.reshape(len(images), -1)]).tolist()


FORMS = {
    "kaggle": lambda rows: [["label", *PIXELS], *rows],
    "no header": lambda rows: rows,
    "label last": lambda rows: [[*PIXELS, "class"], *([*row[1:], row[0]] for row in rows)],
    "reversed": lambda rows: [row[::-1] for row in [["label", *PIXELS], *rows]],
    "pandas": lambda rows: [["", *range(785)], *([n, *row] for n, row in enumerate(rows))],
    "floats": lambda rows: [[f"{value:.18e}" for value in row] for row in rows],
    "title and blank lines": lambda rows: [["Digits"], [], ["Label", *PIXELS], [""] * 785, *rows],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("saved", [(), (";", "\r\n", "utf-8-sig")])
def test_a_table_and_its_test_file_are_read(tmp_path, rows, form, saved):
    train = write_table(tmp_path / "mnist_train.csv", FORMS[form](rows[:9]), *saved)
    write_table(tmp_path / "mnist_test.csv", FORMS[form](rows[9:]), *saved)
    for dataset in map(data.load_dataset, (train, tmp_path)):
        assert convert_to_rows(dataset.train_images, dataset.train_labels) == rows[:9]
        assert convert_to_rows(dataset.test_images, dataset.test_labels) == rows[9:]


def test_unlabeled_test_file_falls_back_to_held_out_rows(tmp_path, rows, caplog):
    write_table(tmp_path / "train.csv", FORMS["kaggle"](rows))
    test = write_table(tmp_path / "test.csv", [PIXELS, *(row[1:] for row in rows)])
    dataset = data.load_dataset(tmp_path)
    assert convert_to_rows(dataset.test_images, dataset.test_labels) == [rows[6], rows[13]]
    assert convert_to_rows(dataset.train_images, dataset.train_labels) == rows[:6] + rows[7:13]
    assert "one row in 7 is held out" in caplog.text
    with pytest.raises(InputError, match="has no labels"):
        data.load_dataset(test)


@pytest.mark.parametrize(
    ("cells", "message"),
    [([0.5], "holds 0.5"), ([256], "holds 256"), (["n/a"], "holds 'n/a'"), ([], "has 784 values")],
)
def test_error_names_the_invalid_line(tmp_path, rows, cells, message):
    rows[2][5:6] = cells
    with pytest.raises(InputError, match=f"line 4 {message}"):
        data.load_dataset(write_table(tmp_path / "train.csv", FORMS["kaggle"](rows)))


def test_unnamed_labels_in_the_last_column_are_rejected(tmp_path, rows):
    with pytest.raises(InputError, match="only 0 in its first column"):
        data.load_dataset(
            write_table(tmp_path / "train.csv", [[0, *row[2:], row[0]] for row in rows])
        )
