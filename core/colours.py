"""Colours with a meaning, the same in the window and in exports."""

SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C7AE6", "#B8A900", "#7F8C8D")
"""For groups and labels. The first six are Okabe and Ito's, which colour-blind readers tell apart."""

GAZE = "#FF3B5C"
PREDICTED_GAZE = "#22D3EE"
HEAD_RAY = "#2F7DF6"
EYE_RAY = "#E8372C"


def series(index: int) -> str:
    return SERIES[index % len(SERIES)]
