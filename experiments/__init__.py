"""Runs, run folders and the command line."""

from typing import TYPE_CHECKING

from nearglue.lazy import lazy_exports

if TYPE_CHECKING:
    from nearglue.experiments.champions import export as export
    from nearglue.experiments.champions import replay as replay
    from nearglue.experiments.check_report import CheckReport as CheckReport
    from nearglue.experiments.checks import check as check
    from nearglue.experiments.forecasting.forecasts import forecast as forecast
    from nearglue.experiments.forecasting.forecasts import resume_forecast as resume_forecast
    from nearglue.experiments.forecasting.result import ForecastResult as ForecastResult
    from nearglue.experiments.listing import catalogue as catalogue
    from nearglue.experiments.reports.reporting import report as report
    from nearglue.experiments.reproduction import reproduce as reproduce
    from nearglue.experiments.resumption import resume as resume
    from nearglue.experiments.run_folder import load_champion as load_champion
    from nearglue.experiments.run_result import RunResult as RunResult
    from nearglue.experiments.runs import run as run
    from nearglue.experiments.sweeps.result import SweepResult as SweepResult
    from nearglue.experiments.sweeps.sweeping import sweep as sweep

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "champions": ["export", "replay"],
        "check_report": ["CheckReport"],
        "checks": ["check"],
        "forecasting.forecasts": ["forecast", "resume_forecast"],
        "forecasting.result": ["ForecastResult"],
        "listing": ["catalogue"],
        "reports.reporting": ["report"],
        "reproduction": ["reproduce"],
        "resumption": ["resume"],
        "run_folder": ["load_champion"],
        "run_result": ["RunResult"],
        "runs": ["run"],
        "sweeps.result": ["SweepResult"],
        "sweeps.sweeping": ["sweep"],
    },
)
