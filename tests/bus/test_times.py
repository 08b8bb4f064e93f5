import pytest

from stillwatch.bus.times import check_times
from stillwatch.errors import InvalidInputError
from stillwatch.v1.enrollment_pb2 import BulkEnrollRequest


@pytest.mark.parametrize(("seconds", "nanos"), [(2**62, 0), (-(2**62), 0), (0, -1), (0, 10**9)])
def test_a_timestamp_out_of_range_is_refused_at_any_depth(seconds, nanos):
    request = BulkEnrollRequest()
    time = request.enrollment.person.expire_time
    time.GetCurrentTime()
    check_times(request)
    time.seconds, time.nanos = seconds, nanos
    with pytest.raises(InvalidInputError, match="`expire_time` is not a valid time"):
        check_times(request)
