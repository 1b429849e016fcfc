"""The daemon's log on standard error, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime
from enum import StrEnum

from mturk_pipeline.cli.output import one_line


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        campaign = f" {name}:" if (name := getattr(record, "campaign", None)) else ""
        level = "" if record.levelno <= logging.INFO else f" {record.levelname.capitalize()}:"
        line = f"{self.formatTime(record, '%H:%M:%S')}{campaign}{level} {record.message}"
        return one_line(line)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "campaign": getattr(record, "campaign", None),
            "message": record.getMessage(),
            **getattr(record, "figures", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(log_format: LogFormat = LogFormat.TEXT) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == LogFormat.JSON else _Text())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mturk_pipeline").setLevel(logging.INFO)
