"""Finding offset and drift over half an hour."""

import numpy as np
from harness import Row, main, seconds
from scipy.ndimage import gaussian_filter1d

from gazekin.core.methods import sync_features as features
from gazekin.core.methods.sync import match_markers
from gazekin.core.methods.sync_signals import align


def measure(scratch):
    random = np.random.default_rng(0)
    presses = np.sort(random.uniform(0, 1800, 200))
    yield Row("Match 200 markers", seconds(lambda: match_markers(presses[5:], 60 + presses[:-5] * 1.0002)))

    times = np.arange(0, 1800, 1 / 60)
    rates = 200 * gaussian_filter1d(random.normal(size=(len(times), 3)), 6, axis=0)

    def by_motion():
        align(
            features.turning_signal(times, rates),
            features.turning_signal(60 + times * 1.0002, rates),
            "motion",
        )

    yield Row("Synchronise 30 min by motion", seconds(by_motion))

    sound = random.standard_normal(1800 * features.SOUND_RATE, np.float32)

    def by_sound():
        align(
            *(features.sound_signal(features.sound_levels(part), 0.0) for part in (sound[99_999:], sound)),
            "sound",
        )

    yield Row("Synchronise 30 min of decoded sound", seconds(by_sound, 2))


if __name__ == "__main__":
    main(measure)
