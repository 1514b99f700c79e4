"""Saving a model, loading it, and predicting raw rows."""

import io
import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import cvxreg
from cvxreg.data.design import design, load
from cvxreg.data.generated import houses
from cvxreg.models import MODELS
from cvxreg.progress import listening
from cvxreg.solvers.attempts import Settings
from cvxreg.studies.single import Recipe, fit_table
from cvxreg.trained.archive import FORMAT

SAVED = Path(__file__).with_name("saved")  # a file of each format, as it was first written
EXPECTED = [349754.7810000001, 319315.4341013427]  # their predictions for the table's first rows


def table():
    frame = houses().assign(side=["north", "south"] * 25, new=[True, False, False, False, True] * 10)
    return frame.assign(id=np.arange(50) + 500)


def trained(name="svr", made=None, **given):
    return fit_table(Recipe(MODELS[name], given, Settings()), made or design(table(), "price"), "").trained


@pytest.fixture
def saved(cli):
    table().to_csv("t.csv", index=False)
    assert cli("fit", "t.csv", "--target", "price", "--model", "svr", "--save", "m.model")[0] == 0


def test_every_model_predicts_the_same_bits_in_a_new_process(tmp_path):
    table().to_csv(file := tmp_path / "t.csv", index=False)
    kinds = [(name, {}) for name in MODELS]
    kinds += [("svr", {"kernel": "poly"}), ("svr", {"kernel": "linear"}), ("kernel-ridge", {"kernel": "rbf"})]
    fitted = [trained(name, load(file, "price"), **given) for name, given in kinds]
    paths = [model.save(tmp_path / f"{k}.model") for k, model in enumerate(fitted)]
    script = """
import sys, cvxreg
for path in sys.argv[2:]:
    model = cvxreg.load(path)
    print(model.predict(sys.argv[1]).tobytes().hex(), model.certificate.verdict)
assert "cvxreg.models" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script, file, *paths], capture_output=True, text=True, check=True
    )
    expected = [f"{model.predict(file).tobytes().hex()} {model.certificate.verdict}" for model in fitted]
    assert done.stdout.splitlines() == expected


def test_sparse_support_vectors_are_saved(tmp_path):
    X = sparse.random(300, 4000, 0.002, random_state=0, format="csr")
    dump_svmlight_file(
        X, np.asarray(X.sum(axis=1)).ravel(), file := str(tmp_path / "t.txt"), zero_based=False
    )
    model = trained("svr", load(file))
    assert sparse.issparse(model.answer.predictor.anchors)
    assert cvxreg.load(model.save(tmp_path / "m")).predict(file).tobytes() == model.predict(file).tobytes()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_file_of_each_format_still_predicts(version):
    model = cvxreg.load(SAVED / f"format{version}.model")
    assert model.certificate.ok
    assert model.predict(table().head(2)).tolist() == pytest.approx(EXPECTED, rel=1e-12)


def test_columns_come_in_any_order_from_a_frame_or_a_file(saved):
    model, frame = cvxreg.load("m.model"), table()
    expected = model.predict("t.csv")
    assert expected.shape == (50,)
    np.testing.assert_array_equal(model.predict(frame[frame.columns[::-1]].drop(columns="price")), expected)
    np.testing.assert_array_equal(model.predict(frame.iloc[[7]]), expected[[7]])
    with pytest.raises(cvxreg.InputError, match="lacks 'area'"):
        model.predict(frame.drop(columns="area"))


def test_each_row_keeps_its_place_its_identifier_and_its_reason(saved, cli):
    Path("new.csv").write_text(
        "side,new,id,bedrooms,area,price\n"
        "north,True,a1,3,1650,3e5\nwest,True,a2,3,1650,1\n,,,,,\nsouth,False,=a3,,900,1\nsouth,False,a4,2,900,\n"
    )
    status, out, err = cli("predict", "m.model", "new.csv", "--out", "p.csv", "--json")
    found, written = json.loads(out), pd.read_csv("p.csv", keep_default_na=False, dtype=str)
    assert (status, found["blank"], found["scores"]["rows"]) == (0, 3, 1)
    assert written.id.tolist() == ["a1", "a2", "", "'=a3", "a4"]
    assert [float(cell) if cell else None for cell in written.prediction] == found["predictions"]
    assert found["scores"]["rmse"] == pytest.approx(abs(found["predictions"][0] - 3e5))
    for row, reason in ((1, "never saw ('west')"), (2, "every cell is empty"), (3, "'bedrooms' is missing")):
        assert reason in written.problem[row]
        assert reason in err
    with pytest.warns(UserWarning, match="left 3 blank"):
        assert np.isnan(cvxreg.load("m.model").predict("new.csv")).tolist() == [0, 1, 1, 1, 0]


def test_printed_predictions_are_a_csv_and_a_bad_target_does_not_lose_them(saved, cli):
    table().astype({"price": object}).replace({"price": {table().price[3]: "ask"}}).to_csv(
        "new.csv", index=False
    )
    status, out, err = cli("predict", "m.model", "new.csv")
    assert (status, "not scored" in err) == (0, True)
    assert pd.read_csv(io.StringIO(out), dtype=str).id.tolist() == [str(k) for k in table().id]
    assert cli("predict", "m.model", "new.csv", "--out", "new.csv")[0] == 2


@pytest.mark.parametrize("names", [["007", "010"], ["1234567890123456789", "1234567890123456788"]])
def test_identifiers_keep_their_digits_and_only_a_blank_line_is_no_row(saved, cli, names):
    rows = [f"{name},north,True,3,1650" for name in names]
    Path("new.csv").write_text(f"id,side,new,bedrooms,area\n,,,,\n{rows[0]}\n\n{rows[1]}\n,,,,\n")
    out = cli("predict", "m.model", "new.csv")[1]
    assert pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False).id.tolist() == ["", *names, ""]


def test_how_cells_are_spelled_is_saved(cli):
    Path("t.csv").write_text("x;y\n1,5;3\n-200;1\n2,5;5\n4;8\n")
    cli("fit", "t.csv", "--target", "y", "--missing=-200", "--save", "m")
    Path("new.csv").write_text("x\n3,5\n-200\n")
    assert json.loads(cli("predict", "m", "new.csv", "--json")[1])["predictions"] == [pytest.approx(7), None]


def test_many_rows_are_predicted_in_parts_with_progress():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"town": pd.Categorical(rng.integers(0, 200, 200_000)), "y": rng.normal(size=200_000)}
    )
    model, said = trained("ridge", design(frame.head(3000), "y")), []
    tracemalloc.start()
    with listening(said.append):
        model.predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200 * len(frame) / 4  # of X, whole
    assert len(said) > 5
    assert said[-1] == "Predicted 200,000 of 200,000 rows"


@pytest.mark.parametrize("ok", [True, False])
def test_another_kind_of_certificate_keeps_its_own_words(tmp_path, ok):
    @dataclass(frozen=True, repr=False)
    class Checked(cvxreg.Certificate):
        extra: object = print
        ok = property(lambda self: ok)
        verdict = property(lambda self: "Checked, not proven.")

    model = trained("ridge")
    checked = Checked(**vars(model.certificate))
    replace(model, answer=replace(model.answer, certificate=checked)).save(tmp_path / "m")
    found = cvxreg.load(tmp_path / "m").certificate
    assert (found.ok, found.verdict, str(found)) == (ok, "Checked, not proven.", str(checked))
    assert found.to_dict() == checked.to_dict()


def test_a_model_without_a_proof_is_still_without_one(cli):
    table().to_csv("t.csv", index=False)
    flags = ("--model", "svr", "--kernel", "linear", "--max-iter", "1", "--save", "m")
    assert cli("fit", "t.csv", "--target", "price", *flags)[0] == 1
    assert "without a proof" in cli("predict", "m", "t.csv")[2]


def edited(path, change):
    """The first format's file, with `change` applied to each member's name and bytes."""
    with zipfile.ZipFile(SAVED / "format1.model") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def array(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, data: data.replace(b'"format": 1', b'"format": 99'), "format 99 by a newer cvxreg"),
        (lambda name, data: data.replace(b'"encoding": {', b'"other": {'), "damaged"),
        (lambda name, data: array(np.array([Trap()])) if name == "0.npy" else data, "damaged"),
        (lambda name, data: array(np.ones(2)) if name == "3.npy" else data, "do not fit"),
    ],
)
def test_an_edited_file_is_refused_and_runs_nothing(cli, change, message):
    status, _, err = cli("predict", edited(Path("m"), change), "absent.csv")
    assert (status, message in err, Path("sprung").exists()) == (2, True, False)


def test_a_pickle_is_not_a_saved_model(cli):
    Path("m").write_bytes(pickle.dumps(Trap()))
    assert "not a saved model" in cli("predict", "m", "absent.csv")[2]
    assert not Path("sprung").exists()


@settings(max_examples=150)
@given(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_damage_gives_the_same_model_or_a_message(tmp_path_factory, where, length, insert):
    whole, path = (SAVED / "format1.model").read_bytes(), tmp_path_factory.getbasetemp() / "damaged.model"
    at = int(where * len(whole))
    path.write_bytes(whole[:at] + insert + whole[at + length :])
    with suppress(cvxreg.InputError):
        model = cvxreg.load(path)
        assert model.predict(table().head(2)).tolist() == pytest.approx(EXPECTED, rel=1e-12)
