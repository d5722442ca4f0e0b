from xml.etree.ElementTree import fromstring

import pytest

from study.channels import stream_channels, stream_scales
from study.errors import InputError
from study.settings.recording import RecordingSettings


def scales(fields, whole_numbers=False, **settings):
    entry = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    header = f"<info><channel_count>1</channel_count><desc><channel>{entry}</channel></desc></info>"
    channels = stream_channels(fromstring(header))
    found = stream_scales(channels, RecordingSettings(**settings), whole_numbers=whole_numbers, name="It")
    return [scale[0] for scale in found]


@pytest.mark.parametrize(
    ("fields", "whole_numbers", "settings", "expected"),
    [
        ({"unit": "microvolts", "scaling_factor": "0.500000"}, True, {}, [0.5]),
        ({"unit": "counts", "scaling_factor": "0,1"}, True, {}, [0.1]),
        ({"unit": "mV", "scaling_factor": "0.5"}, True, {"gain": 3}, [500, 3]),
        ({"unit": "counts"}, True, {"gain": 0.1}, [0.1]),
        ({"unit": "microvolts"}, True, {"gain": 31.25, "unit": "nV"}, [0.03125]),
        ({"unit": "microvolts"}, False, {"unit": "V"}, [1, 1e6]),
        ({"unit": "nanovolts"}, False, {}, [0.001]),
        ({}, False, {}, [1]),
    ],
)
def test_a_stream_is_read_by_its_unit_and_scaling_factor_or_by_the_settings(fields, whole_numbers, settings, expected):
    assert scales(fields, whole_numbers, **settings) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fields", "whole_numbers"), [({"unit": "counts"}, False), ({"unit": "a.u."}, False), ({}, True)]
)
def test_counts_of_no_known_size_are_refused(fields, whole_numbers):
    with pytest.raises(InputError, match=r"Set recording\.gain"):
        scales(fields, whole_numbers)
