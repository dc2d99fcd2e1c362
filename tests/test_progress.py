from unittest import mock

from lexmill import progress


def test_the_remaining_time_excludes_the_delay_before_the_first_amount():
    with mock.patch.object(progress, "time") as clock, mock.patch.object(progress, "log") as log:
        clock.monotonic.side_effect = [0, 60, 70]
        training = progress.Progress("training", 1000, "tokens")
        training.advance(100)
        training.advance(300)
    log.info.assert_called_once_with(mock.ANY, "training", 40, "30 tokens/s", "20 s")
