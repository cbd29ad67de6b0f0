"""Read options and their stored form."""

from edgewise.readers import read
from edgewise.readers.options import Options


def test_options_set_date_order_decimal_mark_and_encoding(write_file):
    path = write_file("a.csv", "user;item;at;weight\nzoë;x;01/02/2024;1.234\n".encode("cp1252"))
    options = Options(encoding="cp1252", date_order="mdy", decimal="comma")
    _, user_id, _, _, weight, timestamp = read("interactions", [path], options).interactions.row(0)
    assert (user_id, weight, timestamp.month) == ("zoë", 1234, 1)


def test_stored_source_options_are_restored():
    stored_options = {"columns": [["user", "Buyer"]], "date_order": "dmy", "decimal": "comma", "skip": True}
    options = Options.from_arguments("UTC", **stored_options)
    assert (
        " ".join(options.command_line_arguments)
        == "--map user=Buyer --date-order dmy --decimal comma --skip-bad-rows"
    )
