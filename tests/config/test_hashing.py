import pytest

from runner import metrics
from runner.config.functions import from_file


@pytest.mark.parametrize(
    ("imports", "hashed"), [("import os, keras, beside", True), ("from blocks import dense", False)]
)
def test_code_from_another_folder_is_never_taken_for_unchanged(tmp_path, imports, hashed):
    (tmp_path / "beside.py").write_text("from numpy.linalg import norm")
    (tmp_path / "mine.py").write_text(f"{imports}\ndef build(): ...")

    assert (repr(from_file("mine.py:build", tmp_path, ())) == repr(from_file("mine.py:build", tmp_path, ()))) == hashed


@pytest.mark.parametrize(
    ("higher", "names"),
    [
        (True, "F1Score AUC BinaryIoU R2Score TruePositives PrecisionAtRecall val_acc my_f1 dice_score"),
        (False, "worst_error brier_score FalseNegatives KLDivergence BinaryCrossentropy val_mae LogCoshError"),
        (None, "previous kappa sauce"),
    ],
)
def test_a_metrics_direction_is_read_from_its_words_or_not_at_all(higher, names):
    assert {name: metrics.higher_is_better(name) for name in names.split()} == dict.fromkeys(names.split(), higher)
