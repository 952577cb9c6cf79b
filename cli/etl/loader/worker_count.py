"""Choose the number of workers, from how long the trainer waits at an empty buffer."""

import math

# A period is long enough to judge by when it has both these seconds, and these batches for each worker.
_PERIOD_SECONDS, _PERIOD_ROUNDS = 0.25, 6
_WAITING_SHARE, _BUSY_SHARE = 0.03, 0.95
# Added workers stay if they bring this much of what their number promises.
_WORTH = 0.4
_FIRST_PAUSE, _LONGEST_PAUSE = 8, 128


class Tuner:
    def __init__(self, most: int) -> None:
        self._most = most
        self._trial: tuple[int, float] | None = None  # the count and the rate before workers were added
        self._paused, self._pause = 0, _FIRST_PAUSE
        self.start_period(1)

    def start_period(self, count: int) -> None:
        # What is in the buffer was made before the change, and is not counted.
        self._batches, self._start, self._waited, self._busy = -2 * count - 1, 0.0, 0.0, 0.0

    def count_after_batch(self, count: int, asked: float, given: float, busy: float) -> int:
        self._batches += 1
        if self._batches <= 0:
            self._start = given
            return count
        self._waited, self._busy = self._waited + given - asked, self._busy + busy
        seconds = given - self._start
        # Workers tend to finish together, so only whole rounds show their rate.
        if seconds < _PERIOD_SECONDS or self._batches < _PERIOD_ROUNDS * count or self._batches % count:
            return count
        if self._waited < _WAITING_SHARE * seconds:
            self._trial, self._paused, self._pause = None, 0, _FIRST_PAUSE
            chosen = min(math.ceil(self._busy / seconds / _BUSY_SHARE), count)
        else:
            chosen = self._while_waiting(count, self._batches / seconds)
        self.start_period(count)
        return max(chosen, 1)

    def _while_waiting(self, count: int, rate: float) -> int:
        if self._paused:
            # It climbs again from one lower, in case fewer now do as well.
            self._paused -= 1
            return count - (self._paused == 0)
        (earlier, earlier_rate), self._trial = self._trial or (count, rate), None
        is_in_vain = rate / earlier_rate - 1 < _WORTH * (count / earlier - 1)
        if is_in_vain or count == self._most:
            # The cores or the GIL are the limit. That may pass, so it tries again, ever more rarely.
            self._paused, self._pause = self._pause, min(2 * self._pause, _LONGEST_PAUSE)
            return earlier if is_in_vain else count
        self._trial = count, rate
        return min(count + max(count // 4, 1), self._most)
