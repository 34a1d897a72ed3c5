import pytest

from engrain.support.output.charts import Chart, count_axis, log_axis, share_axis


@pytest.mark.parametrize(
    ("lowest", "first", "second"), [(0.3, "0%", "20%"), (0.81, "80%", "84%"), (1, "95%", "96%")]
)
def test_shares_start_at_a_round_floor(lowest, first, second):
    labels = list(share_axis("", lowest).ticks.values())
    assert (labels[0], labels[1], labels[-1]) == (first, second, "100%")


def test_crowded_counts_lose_their_ticks():
    assert list(count_axis("", [10, 20, 500, 1000]).ticks.values()) == ["20", "500", "1,000"]


def test_a_log_axis_has_room_around_a_single_value():
    axis = log_axis("", [1000])
    assert axis.along(1000) == pytest.approx(0.5)
    assert list(axis.ticks) == [500, 1000, 2000]


def test_the_axes_span_the_frame_with_high_values_at_the_top():
    chart = Chart(count_axis("", [50]), share_axis("", 0.5))
    assert (chart.x(0), chart.x(50)) == (chart.left, chart.right)
    assert (chart.y(0.5), chart.y(1)) == (chart.bottom, chart.top)
