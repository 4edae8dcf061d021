"""The picture of a forecast: recent values, the backtest, and what is expected next."""

import io
import warnings

import numpy as np
from matplotlib.figure import Figure

from nearglue.experiments.forecasting.request import Forecast
from nearglue.series_champion import Prediction

_MOST_PANELS = 12


def draw(request: Forecast, prediction: Prediction, backtest: Prediction | None) -> bytes:
    names, shown, labels = request.names[:_MOST_PANELS], len(request.past), [*request.past, *request.future]
    figure, ahead = Figure(figsize=(9, 0.8 + 2.8 * len(names)), layout="constrained"), np.arange(shown, len(labels))
    ticks, marker = np.linspace(0, len(labels) - 1, 5).astype(int), "." if len(ahead) < 10 else ""
    for index, name in enumerate(names):
        axes = figure.add_subplot(len(names), 1, index + 1)
        forecast, lower, upper = (part[:, index] for part in prediction)
        axes.plot(request.values[-shown:, index], color="0.25", linewidth=1, label="data")
        if backtest:
            tested = backtest.forecast[-shown:, index]
            axes.plot(np.arange(shown - len(tested), shown), tested, f"C1--{marker}", linewidth=1, label="backtest")
        axes.plot(ahead, forecast, f"C0-{marker}", label="forecast")
        axes.fill_between(ahead, lower, upper, color="C0", alpha=0.2, label="80% interval")
        axes.set_title(name[:80], parse_math=False)
        axes.set_xticks(ticks, [str(labels[tick]).replace("T", "\n") for tick in ticks])
    axes.set_xlabel(request.time_name[:80], parse_math=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # a name in another script
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
