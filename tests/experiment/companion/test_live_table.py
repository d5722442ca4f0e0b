from experiment.companion.live_table import LiveTable


def test_rows_wait_while_their_file_cannot_be_opened(tmp_path):
    table = LiveTable(tmp_path / "live.tsv", ["trial", "value"])
    table.path.mkdir()
    table.add(["1", "0.5"])
    table.path.rmdir()
    assert table.stored() == b""
    table.add(["2", ""])
    table.add(["3", "1.5"])
    assert table.stored() == b"trial\tvalue\n1\t0.5\n2\t\n3\t1.5\n"
