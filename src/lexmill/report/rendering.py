"""The template environment and its number formats. All template output is escaped."""

import json
import math
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from lexmill.evaluation.metrics import DEFAULT_FORMAT, LANGUAGE_MODEL_TASK, METRICS, MIN_SAMPLE_SIZE
from lexmill.io.files import write_atomically
from lexmill.progress import format_duration
from lexmill.release_format.schemas import MetricName

PACKAGE_DIRECTORY = Path(__file__).parent
MINUS = "\N{MINUS SIGN}"


def format_score(value: float, metric: MetricName | None = None) -> str:
    return format(value, METRICS[metric].display_format if metric else DEFAULT_FORMAT).replace("-", MINUS)


def format_change(value: float, metric: MetricName) -> str:
    magnitude = format_score(abs(value), metric)
    return magnitude if not magnitude.strip("0.") else ("+" if value > 0 else MINUS) + magnitude


def format_percent(fraction: float) -> str:
    """Format `fraction` so that only 0 gives 0%, and nothing below 1 gives 100%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    return f"{min(fraction, 0.999):.1%}" if 0 < fraction < 1 else f"{fraction:.0%}"


def format_bytes(byte_count: float) -> str:
    for size, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if byte_count >= size:
            return f"{byte_count / size:.1f} {unit}"
    return f"{byte_count:.0f} B"


ENVIRONMENT = Environment(
    loader=FileSystemLoader(PACKAGE_DIRECTORY / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.globals.update(METRICS=METRICS, LANGUAGE_MODEL_TASK=LANGUAGE_MODEL_TASK, MIN_SAMPLE_SIZE=MIN_SAMPLE_SIZE)
ENVIRONMENT.globals["read_asset"] = lambda name: Markup((PACKAGE_DIRECTORY / "assets" / name).read_text("utf-8"))
ENVIRONMENT.tests["nan"] = math.isnan
ENVIRONMENT.filters |= {
    "score": format_score,
    "change": format_change,
    "percent": format_percent,
    "bytes": format_bytes,
    "duration": format_duration,
    "number": "{:,}".format,
    "pluralize": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    "date": lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M} UTC",
    "literal": lambda value: json.dumps(value, ensure_ascii=False),
    "zip": zip,
}


def render_template(template: str, **context: object) -> bytes:
    # A file name that is not UTF-8 contains lone surrogates.
    return ENVIRONMENT.get_template(template).render(context).encode(errors="backslashreplace")


def write_page(path: Path, page: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(page)
