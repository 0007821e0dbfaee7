from hypothesis import given
from hypothesis import strategies as st

from data_prep.held_out import hold_out
from data_prep.source import Source, SourceClass
from tests.helpers import refused


def source(count, splits=("train", "val", "test")):
    return Source("", [SourceClass(split, "", split, [*range(count)]) for split in splits])


@given(st.integers(6, 300), st.floats(0.01, 0.5))
def test_each_picture_of_a_training_class_goes_to_one_split(count, share):
    parts = {c.split: c.pictures for c in hold_out(source(count), share).classes}
    assert sorted(parts["train"] + parts["seen_val"] + parts["seen_test"]) == parts["test"]
    assert len(parts["seen_val"]) == len(parts["seen_test"]) >= 1
    assert abs(len(parts["train"]) - (1 - share) * count) <= 2


def test_without_validation_all_is_held_out_for_the_test():
    classes = hold_out(source(20, ["train", "test"]), 0.2).classes
    assert {c.split: len(c.pictures) for c in classes} == {"train": 16, "seen_test": 4, "test": 20}


def test_a_class_too_small_to_divide_is_named():
    with refused("Class train has too few"):
        hold_out(source(2), 0.1)
