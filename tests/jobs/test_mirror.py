from hypothesis import given
from hypothesis import strategies as st

from hiddenranks._common import files
from hiddenranks._jobs.mirror import Receiver, Sender

EDITS = st.tuples(
    st.sampled_from(["a.log", "deep/b.log", "whole"]), st.booleans(), st.binary(min_size=1)
)


@given(st.lists(st.lists(EDITS, max_size=3)))
def test_the_copy_follows_appends_and_replacements(tmp_path_factory, rounds):
    source, copy = (tmp_path_factory.mktemp(name) for name in ("source", "copy"))
    (source / "deep").mkdir()
    sender, receiver = Sender(source, ["*.log"]), Receiver(copy, ["*.log"])
    for edits in rounds:
        for name, appending, data in edits:
            with (
                (source / name).open("ab") if appending else files.replacing(source / name) as file
            ):
                file.write(data)
        receiver.apply(sender.changes())
        assert all((copy / name).read_bytes() == (source / name).read_bytes() for name, *_ in edits)


def test_only_the_new_end_of_a_log_travels_even_past_a_spreadsheet(tmp_path, held_open):
    (source := tmp_path / "source").mkdir()
    (source / "a.csv").write_bytes(bytes(range(256)) * 4000)
    (source / "weights").write_bytes(b"1")
    sender, receiver = Sender(source, ["*.csv"]), Receiver(tmp_path, ["*.csv"])
    receiver.apply(sender.changes())
    for held in ("a.csv", "none"):
        with (source / "a.csv").open("ab") as file:
            file.write(b"a new row")
        changes = sender.changes()
        assert [len(each.data) < 300 for each in changes.values()] == [True]
        with held_open(held):
            receiver.apply(changes)
    assert (tmp_path / "a.csv").read_bytes() == (source / "a.csv").read_bytes()
